#include "core/session/session_lifecycle.h"

#include "base/account.h"
#include "core/session/backpressure.h"
#include "core/session/drops.h"
#include "core/session/member.h"
#include "core/session/queue_expiry.h"
#include "core/session/session_subscriptions.h"
#include "core/session/will.h"
#include "core/shard/clock.h"
#include "core/shard/persist.h"
#include "reactor/memory.h"

struct expiry {
    struct timer timer;
    struct session *session;
};

static void save(const struct session *session, uint64_t offline_since)
{
    persist_session(session->worker, session->key, session_identity(session),
                    session->expiry_seconds, offline_since);
}

static void cancel_expiry(struct session *session)
{
    if (session->expiry == NULL)
        return;
    event_loop_cancel(session->worker->loop, &session->expiry->timer);
    account_free(session->expiry);
    session->expiry = NULL;
}

static void expire(struct timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct expiry, timer)->session;
    if (session->worker->stopping)
        return;
    worker_count(session->worker, COUNT_SESSIONS_EXPIRED, 1);
    session_end(session);
}

void session_attach(struct session *session, struct connection *connection)
{
    cancel_expiry(session);
    session_set_connection(session, connection);
    outbox_rewind(&session->outbox);
    save(session, 0);
    members_report_credit(session);
}

void session_go_offline(struct session *session, uint64_t since)
{
    save(session, since);
    if (session->expiry_seconds == SESSION_NEVER_EXPIRES)
        return;
    session->expiry = account_alloc(sizeof *session->expiry);
    *session->expiry = (struct expiry){.timer = {.run = expire}, .session = session};
    const uint64_t end = since + (uint64_t)session->expiry_seconds * MS_PER_SECOND;
    event_loop_schedule(session->worker->loop, &session->expiry->timer, clock_ms_until(end));
}

void session_detach(struct session *session)
{
    backpressure_end(session);
    members_report_credit(session);
    members_return_leases(session);
    if (session->expiry_seconds == 0) {
        session_end(session);
        return;
    }
    /* The will's record is written first. With the other order, a crash between the two would leave
     * an offline session whose will had no due time. */
    will_start(session);
    session_go_offline(session, clock_now_ms());
}

void session_end(struct session *session)
{
    worker_assert_not_routing(session->worker);
    persist_session_end(session->worker, session->key, session_client_id(session));
    session_unsubscribe_all(session);
    will_publish(session);
    cancel_expiry(session);
    queue_expiry_end(session);
    drops_end(session);
    session_free(session);
}

static void end_silently(struct session *session, void *context)
{
    (void)context;
    will_cancel(session);
    session_end(session);
}

void sessions_end_all(struct worker *worker)
{
    sessions_visit(worker, 0, SIZE_MAX, end_silently, NULL);
}
