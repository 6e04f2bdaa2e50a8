#include "tool/read/spill.h"

#include "format/compiler.h"
#include "tool/base/message.h"
#include "tool/base/os.h"
#include "tool/read/os.h"

#include <errno.h>

enum {
    KEPT_IN_MEMORY = 2 << 20
};

static void move_to_file(struct spill *spill) {
    struct buffer *latest = &spill->latest;
    if (!spill->file)
        spill->file = os_temporary_file();
    spill->file_failed = !spill->file ||
                         fwrite(latest->data, 1, latest->size, spill->file) != latest->size ||
                         fflush(spill->file) != 0;
    if (spill->file_failed)
        return;
    spill->in_file += latest->size;
    latest->size = 0;
}

uint64_t spill_add(struct spill *spill, const void *bytes, size_t size) {
    if (spill->latest.size > KEPT_IN_MEMORY && !spill->file_failed)
        move_to_file(spill);
    buffer_add(&spill->latest, bytes, size);
    return spill_size(spill) - size;
}

void spill_read(const struct spill *spill, uint64_t at, size_t size, struct buffer *bytes) {
    size_t filed = at < spill->in_file ? (size_t)ZTRACE__MIN(size, spill->in_file - at) : 0;
    bytes->size = 0;
    char *into = buffer_reserve(bytes, size);
    if (filed && !os_read_at(os_file_of(spill->file), at, into, filed))
        fatal("cannot read back a temporary file: %s", strerror(errno));
    if (filed < size)
        memcpy(into + filed, spill->latest.data + (at + filed - spill->in_file), size - filed);
    bytes->size = size;
}

void spill_free(struct spill *spill) {
    if (spill->file)
        fclose(spill->file);
    buffer_free(&spill->latest);
    *spill = (struct spill){0};
}
