/* What the files of tool/write share. */
#ifndef TOOL_WRITE_PARTS_H
#define TOOL_WRITE_PARTS_H

#include "tool/read/model.h"
#include "tool/symbols/symbols.h"
#include "tool/write/pack.h"
#include "tool/write/writer.h"

typedef ARRAY(struct code_address) address_list;

/* pack.c */
void write_note(struct writer *writer, const char *text);

/* Says how the run ended; one that is still going is saved as a snapshot. `alive` is when, on
 * its monotonic clock, it was last seen running, or 0. */
void write_ending(struct writer *writer, const struct run *run, uint64_t ticks, int64_t alive);

/* cut.c. Lists the addresses that the cut's stacks hold. Returns NULL or a problem. */
const char *write_cut(struct trace *trace, const struct pack_options *options,
                      struct writer *writer, address_list *addresses);

#endif
