/* The two thread pools on which hooks can do work that blocks: one for logins, and one for
 * messages. They are apart so that a flood of logins cannot hold up messages, nor the other way
 * round.
 *
 * A job has its own copy of what the hook was passed, since the client may leave while the job
 * runs. The loop that made a job also frees it, when the pool has posted it back. */
#ifndef CORE_SHARD_HOOK_JOBS_H
#define CORE_SHARD_HOOK_JOBS_H

#include "core/shard/worker.h"

/* To a program, a ticket's loop is an opaque pointer. To us it is that loop's worker. */
static inline struct worker *worker_of_ticket(struct ninemq_ticket ticket)
{
    return (struct worker *)ticket.loop;
}

/* Main thread. No thread starts until a hook asks for one. */
void hook_jobs_init(struct broker *broker);

/* Main thread, while the loops still run. Waits for running jobs, and starts no more. */
void hook_jobs_stop_logins(struct broker *broker);
void hook_jobs_stop_messages(struct broker *broker);

/* Main thread, after the loops have ended. */
void hook_jobs_free(struct broker *broker);

/* Any thread. Whether the pool for messages has no job that is waiting or running. */
bool hook_jobs_messages_are_done(struct broker *broker);

/* Any thread. Whether so many messages wait for that pool that a delayed one should not
 * join them. */
bool hook_jobs_are_backed_up(struct broker *broker);

/* The worker's loop. The memory that the job for this ticket number takes, or 0 if there
 * is none. */
size_t hook_job_size(const struct worker *worker, uint64_t number);

/* The worker's loop. Cancels the job for this ticket number. Returns false if there is none, or if
 * it has started. */
bool hook_job_withdraw(struct worker *worker, uint64_t number);

#endif
