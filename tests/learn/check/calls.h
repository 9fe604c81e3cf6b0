/* Questions about the calls that the recorder has seen so far. Only calls that succeeded count. */
#ifndef LEARN_CALLS_H
#define LEARN_CALLS_H

#include "recorder/recorder.h"

size_t calls_count(struct recorder *server, enum call_action action, enum descriptor_kind kind);

/* The last such call. Its `result` is -1 if there was none. */
struct call calls_last(struct recorder *server, enum call_action action, enum descriptor_kind kind);

/* How many different threads have read from, or written to, connections. */
size_t calls_io_threads(struct recorder *server);

/* Fails if any one connection has been read from or written to by two threads. */
void calls_expect_one_owner(struct recorder *server);

#endif
