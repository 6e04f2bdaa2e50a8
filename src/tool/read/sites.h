/* The trace's sites and paths, and each run's ids for the sites. */
#ifndef TOOL_READ_SITES_H
#define TOOL_READ_SITES_H

#include "tool/read/model.h"

void sites_start(struct trace *trace);
void define_site(struct trace *trace, struct run *run, const ztrace__entry *entry);

/* Defines the sites that a frame names, once the modules are known. */
void settle_sites(struct trace *trace, struct run *run);

uint32_t site_of_rare_id(struct trace *trace, const struct run *run, uint64_t id);

/* The trace's id for a run's site: 0 for 0, and a stand-in if its definition is lost. */
static inline uint32_t site_of(struct trace *trace, const struct run *run, uint64_t id) {
    uint32_t site = id < run->sites.count ? run->sites.items[id] : 0;
    return site ? site - 1 : id ? site_of_rare_id(trace, run, id) : 0;
}

enum {
    RENAMING_BATCH = 32
};

struct renaming {
    uint32_t site; /* the base, and afterwards the result */
    ztrace__text name;
};

/* The site that is `base` under another name. Any thread may call these three. A batch is quicker
 * than its parts, as their waits for memory overlap. */
void sites_rename(struct trace *trace, struct renaming *renamings, size_t count);
uint32_t site_renamed(struct trace *trace, uint32_t base, ztrace__text name);
uint32_t path_to(struct trace *trace, uint32_t parent, uint32_t site);

#endif
