/* The count behind --max-memory: allocation for all that clients can make the broker keep. Any
 * thread. Each thread reports in steps of 64 KiB, so the total may lag by that much a thread. */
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

uint64_t account_used(void);

#endif
