/* Turns round the numbers of a live file that was written in the other byte order. */
#ifndef TOOL_READ_SWAP_H
#define TOOL_READ_SWAP_H

#include "format/live.h"

void swap_live_header(ztrace__live_header *header);
void swap_block_header(ztrace__block_header *header);

/* Stops at a record that does not fit, which whoever reads them will find too. */
void swap_records(uint64_t *words, size_t count);

#endif
