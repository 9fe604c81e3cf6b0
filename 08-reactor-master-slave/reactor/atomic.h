/* An atomic field, spelled so that both C and C++ can read the struct that holds it. GCC and Clang
 * lay the two types out alike. */
#ifndef REACTOR_ATOMIC_H
#define REACTOR_ATOMIC_H

#ifdef __cplusplus
extern "C++" {
#include <atomic>
}
#define REACTOR_ATOMIC(type) std::atomic<type>
using std::memory_order_acq_rel;
using std::memory_order_relaxed;
#else
#include <stdatomic.h>
#define REACTOR_ATOMIC(type) _Atomic(type)
#endif

#endif
