#include "core/session/queue_expiry.h"

#include "base/account.h"
#include "core/session/sender.h"
#include "core/shard/sweep.h"
#include "reactor/memory.h"

struct queue_expiry {
    struct sweep sweep;
    struct session *session;
};

static void remove_expired(struct sweep *sweep, uint64_t number)
{
    sender_remove_expired(CONTAINER_OF(sweep, struct queue_expiry, sweep)->session, number);
}

static bool step(struct sweep *sweep, uint64_t now)
{
    struct session *session = CONTAINER_OF(sweep, struct queue_expiry, sweep)->session;
    const bool is_done = sweep_queue(sweep, &session->outbox.queue, now, remove_expired);
    sender_pump(session); /* retained messages may have been waiting for the room */
    return is_done;
}

void queue_expiry_expect(struct session *session, uint64_t expires_at)
{
    if (session->parts->queue_expiry == NULL) {
        session_add_parts(session);
        session->parts->queue_expiry = account_alloc(sizeof *session->parts->queue_expiry);
        session->parts->queue_expiry->session = session;
        sweep_init(&session->parts->queue_expiry->sweep, session->worker, step);
    }
    sweep_expect(&session->parts->queue_expiry->sweep, expires_at);
}

static void review(struct session *session, void *context)
{
    (void)context;
    const struct queue *queue = &session->outbox.queue;
    for (uint64_t number = queue->first; number < queue->end; number++) {
        const struct message *message = queue_at(queue, number)->message;
        if (message != NULL && message->expires_at != 0)
            queue_expiry_expect(session, message->expires_at);
    }
}

void queue_expiry_review(struct worker *worker)
{
    sessions_visit(worker, 0, SIZE_MAX, review, NULL);
}

void queue_expiry_end(struct session *session)
{
    if (session->parts->queue_expiry == NULL)
        return;
    sweep_cancel(&session->parts->queue_expiry->sweep);
    account_free(session->parts->queue_expiry);
    session->parts->queue_expiry = NULL;
}
