/* How far a stream has been encoded, and which zones were open there. Each chunk carries the
 * outermost of those, so that they are known when the chunks before it are gone. */
#ifndef ZTRACE__PROGRESS_H
#define ZTRACE__PROGRESS_H

#include "format/columns.h"

enum {
    ZTRACE__CARRIED_NAME_BYTES = 2 * ZTRACE__MAX_TEXT
};

typedef struct ztrace__open_zone {
    uint64_t start;
    uint32_t site, name_end; /* its run-time name begins where the one before ends */
} ztrace__open_zone;

/* All zero at the start of a stream. */
typedef struct ztrace__progress {
    uint64_t position, ticks, depth;
    size_t known; /* how many of the open zones are below */
    ztrace__open_zone open[ZTRACE__CARRIED_ZONES];
    char names[ZTRACE__CARRIED_NAME_BYTES];
} ztrace__progress;

ZTRACE__FN ztrace__text ztrace__open_name(const ztrace__progress *progress, size_t depth) {
    size_t begin = depth ? progress->open[depth - 1].name_end : 0;
    return ztrace__text_of(progress->names + begin, progress->open[depth].name_end - begin);
}

/* Returns 0 if there is no room. */
ZTRACE__FN int ztrace__carry_zone(ztrace__progress *progress, uint32_t site, uint64_t start,
                                  ztrace__text name) {
    size_t begin = progress->known ? progress->open[progress->known - 1].name_end : 0;
    if (progress->known == ZTRACE__CARRIED_ZONES || name.size > sizeof progress->names - begin)
        return 0;
    ztrace__open_zone *zone = &progress->open[progress->known++];
    zone->start = start;
    zone->site = site;
    zone->name_end = (uint32_t)(begin + name.size);
    memcpy(progress->names + begin, name.data, name.size);
    return 1;
}

ZTRACE__FN void ztrace__put_open_zones(ztrace__out *out, const ztrace__progress *progress) {
    uint64_t previous = 0;
    for (size_t depth = 0; depth < progress->known; depth++) {
        const ztrace__open_zone *zone = &progress->open[depth];
        ztrace__text name = ztrace__open_name(progress, depth);
        ztrace__put_number(out, (uint64_t)zone->site << 1 | (name.size > 0));
        ztrace__put_number(out, zone->start - previous);
        if (name.size)
            ztrace__put_text(out, name);
        previous = zone->start;
    }
}

/* Sets `known`, `open` and `names` from the text of an events entry. */
ZTRACE__FN void ztrace__get_open_zones(ztrace__text text, ztrace__progress *progress) {
    ztrace__in in = ztrace__in_from(text.data, text.size);
    uint64_t start = 0;
    progress->known = 0;
    while (in.at < in.end) {
        size_t site = ztrace__get_count(&in, 2 * ZTRACE__SITE_LIMIT - 1);
        start += ztrace__get_number(&in);
        ztrace__text name = site & 1 ? ztrace__get_text(&in) : ztrace__text_of("", 0);
        if (in.failed || !ztrace__carry_zone(progress, (uint32_t)(site >> 1), start, name))
            return;
    }
}

#endif
