#include "core/client/waiting.h"

#include "base/account.h"
#include "core/shard/upcalls.h"
#include "reactor/memory.h"

static void resume_connection(struct waiter *waiter)
{
    connection_resume(CONTAINER_OF(waiter, struct waiting, waiter)->connection);
}

struct waiting *waiting_of(struct connection *connection)
{
    if (connection->waiting == NULL) {
        struct waiting *waiting = account_alloc(sizeof *waiting);
        *waiting = (struct waiting){.waiter.resume = resume_connection, .connection = connection};
        list_init(&waiting->waiter.link);
        reply_queue_init(&waiting->replies);
        deferred_input_init(&waiting->input);
        connection->waiting = waiting;
    }
    return connection->waiting;
}

void waiting_for_progress(struct connection *connection)
{
    worker_wait(connection->worker, &waiting_of(connection)->waiter);
}

void waiting_for_next_turn(struct connection *connection)
{
    waiting_for_progress(connection);
    worker_wake(connection->worker);
}

void waiting_set_question(struct connection *connection, struct question *question)
{
    waiting_of(connection)->question = question;
}

bool waiting_is_full(const struct connection *connection)
{
    const struct waiting *waiting = connection->waiting;
    return waiting != NULL && (waiting->input.bytes > connection->worker->limits->parked_bytes ||
                               waiting->replies.count > REPLIES_BEFORE_PAUSING);
}

bool waiting_is_answered(const struct connection *connection)
{
    const struct waiting *waiting = connection->waiting;
    return waiting == NULL ||
           (waiting->replies.count == 0 && waiting->question == NULL &&
            waiting->filter_job == NULL && deferred_input_is_empty(&waiting->input));
}

void waiting_trim(struct connection *connection)
{
    const struct waiting *waiting = connection->waiting;
    if (waiting != NULL && waiting_is_answered(connection) && waiting->replies.throttles == 0 &&
        list_is_empty(&waiting->waiter.link))
        waiting_discard(connection);
}

void waiting_discard(struct connection *connection)
{
    struct waiting *waiting = connection->waiting;
    if (waiting == NULL)
        return;
    list_remove(&waiting->waiter.link);
    if (waiting->question != NULL)
        question_abandon(waiting->question);
    account_free(waiting->question);
    reply_queue_clear(&waiting->replies);
    deferred_input_clear(&waiting->input);
    account_free(waiting->filter_job);
    account_free(waiting);
    connection->waiting = NULL;
}
