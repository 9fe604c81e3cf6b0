/* What another process has used, as the kernel counts it. None of this needs root. Each function
 * gives NaN when there is no such process, as for a server known only by its address. */
#ifndef USAGE_H
#define USAGE_H

#include "harness/proc.h"

double usage_memory(pid_t pid); /* resident anonymous bytes: heap and stacks, not socket buffers */
double usage_switches(pid_t pid); /* context switches of the threads alive now */
double usage_thread_count(pid_t pid);

/* Nanoseconds that the calling thread has spent ready to run while its CPU ran another. */
double usage_own_queueing(void);

/* Fills in up to `capacity` threads, oldest first, and returns how many. */
size_t usage_threads(pid_t pid, struct proc_thread *threads, size_t capacity);

/* Waits, for two seconds at most, until the process has stopped using CPU. */
void usage_await_rest(pid_t pid);

#endif
