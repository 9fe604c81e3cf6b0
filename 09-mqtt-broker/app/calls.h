/* Carries a program's calls and answers from any thread to the broker's loops. Each becomes a task
 * with its own copy of the arguments.
 *
 * A task must not be posted to a loop that has ended, and a thread of the program cannot know when
 * that is. So posting takes a lock, under which the main thread also changes the phase. */
#ifndef APP_CALLS_H
#define APP_CALLS_H

#include "base/lock.h"
#include "include/broker.h"
#include "reactor/list.h"

enum calls_phase {
    CALLS_HELD, /* the sessions are still being restored, so calls wait */
    CALLS_OPEN,
    CALLS_ANSWERS_ONLY, /* a shutdown has begun, and is waiting for answers */
    CALLS_CLOSED,
};

struct calls {
    struct lock lock; /* guards the rest */
    enum calls_phase phase;
    struct list held;
    size_t unfinished_bytes;
};

/* Main thread, in this order. */
void calls_init(struct calls *calls);
void calls_open(struct calls *calls, struct broker *core);
void calls_refuse_new(struct calls *calls);
void calls_refuse_answers(struct calls *calls);

#endif
