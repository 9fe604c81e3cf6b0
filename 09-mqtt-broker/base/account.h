/* The memory account: the number of bytes that is compared with --max-memory. Whatever a client can
 * make the broker keep is allocated here, so that it is counted. The reactor counts
 * channels and their buffers by itself, and the account includes that count. Any thread.
 *
 * Updating one shared total at every allocation would be slow. So each thread keeps its own count,
 * and adds it to the total every 64 KiB. The total can be off by that much for each thread. */
#ifndef BASE_ACCOUNT_H
#define BASE_ACCOUNT_H

#include "base/span.h"

void *account_alloc(size_t size);
void *account_alloc_zeroed(size_t size);
void account_free(void *memory); /* takes NULL */

/* Frees what *owned holds, and makes it a copy of `value`. An empty span holds nothing. */
void account_replace_span(struct span *owned, struct span value);

/* Counts memory that was allocated, or freed, some other way. */
void account_adjust(int64_t bytes);

/* All that is allocated, and the same plus the waste. */
uint64_t account_allocated(void);
uint64_t account_used(void);

/* Waste is memory that has been freed, but cannot go back to the system (app/heap.h). */
void account_set_waste(uint64_t bytes);

/* Says that some of what is counted already is input which has not been acknowledged, or no longer
 * is. Closing its connections frees that and loses nothing (protocol/shedding.h). */
void account_adjust_input(int64_t bytes);
uint64_t account_input(void);

/* Whether half of the limit is used. From then on, arrays should not grow by doubling. */
void account_set_limit(uint64_t bytes);
bool account_is_tight(void);

#endif
