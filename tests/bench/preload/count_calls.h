/* What count_calls.so and ninebench share: a file, named by this variable, that both map. */
#ifndef COUNT_CALLS_H
#define COUNT_CALLS_H

#include <stdatomic.h>

#define COUNT_CALLS_VARIABLE "NINEBENCH_COUNTS"

struct call_counts {
    atomic_ullong allocations;
    atomic_ullong epoll_ctls;
    atomic_ullong syncs;
};

#endif
