/* Questions that a hook has promised to answer later.
 *
 * The hook gets a ticket, which names a loop and a number, but not the client. The answer is
 * posted to that loop, which looks the number up. If the client has gone meanwhile, the number is
 * no longer there, and a late or repeated answer does no harm. Everything here runs on the worker's
 * loop. */
#ifndef CORE_SHARD_QUESTIONS_H
#define CORE_SHARD_QUESTIONS_H

#include "core/shard/worker.h"
#include "include/ninemq.h"

/* Lives inside the asker's struct. Start from zeroed memory, and set the first three fields. */
struct question {
    /* Called once, unless the question is abandoned. NINEMQ_LATER means that the time is up. */
    void (*answered)(struct question *question, enum ninemq_verdict verdict);
    bool delays_shutdown; /* a shutdown waits for its answer, up to --shutdown-seconds */
    size_t bytes;         /* the memory that waits with it, which is unacknowledged input */

    struct worker *worker; /* NULL unless an answer is awaited */
    uint64_t number;
    struct table_link link;
    struct timer timer;
    uint64_t step_ms;
    uint32_t steps_left;
};

struct ninemq_ticket question_new_ticket(struct worker *worker);

/* Call it when the hook that got this ticket has returned NINEMQ_LATER. If the hook has put work on
 * a pool, this adds that job's memory to `bytes`. */
void question_await(struct worker *worker, struct question *question, struct ninemq_ticket ticket,
                    uint64_t timeout_ms);

/* Stops waiting. Work for it that has not started on a pool never will. It is harmless if no answer
 * is awaited. */
void question_abandon(struct question *question);

/* After the loop has ended. */
void questions_free(struct worker *worker);

#endif
