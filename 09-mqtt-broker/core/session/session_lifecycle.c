#include "core/session/session_lifecycle.h"

#include "base/account.h"
#include "core/session/backpressure.h"
#include "core/session/drops.h"
#include "core/session/member.h"
#include "core/session/queue_expiry.h"
#include "core/session/session_subscriptions.h"
#include "core/session/will.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "core/shard/persist.h"
#include "reactor/log.h"
#include "reactor/memory.h"

struct absence {
    struct timer expiry;
    struct session *session;
    uint64_t last_seen;
};

static void save(const struct session *session, uint64_t offline_since, uint64_t last_seen)
{
    persist_session(session->worker, session->key, session_identity(session),
                    session->expiry_seconds, offline_since, last_seen);
}

static void end_absence(struct session *session)
{
    if (session->parts->absence == NULL)
        return;
    event_loop_cancel(session->worker->loop, &session->parts->absence->expiry);
    account_free(session->parts->absence);
    session->parts->absence = NULL;
}

void session_expire(struct session *session)
{
    reactor_log_at(REACTOR_LOG_INFO, "client \"%.200s\": its session has expired",
                   session->client_id);
    worker_count(session->worker, COUNT_SESSIONS_EXPIRED, 1);
    session_end(session);
}

static void on_expiry(struct timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct absence, expiry)->session;
    if (!session->worker->stopping)
        session_expire(session);
}

void session_attach(struct session *session, struct connection *connection)
{
    REACTOR_TRACE("session", "client \"%s\": online", session->client_id);
    end_absence(session);
    session_set_connection(session, connection);
    outbox_rewind(&session->outbox);
    save(session, 0, 0);
    members_report_credit(session);
}

uint64_t session_expires_at(const struct worker *worker, uint32_t expiry_seconds, uint64_t since)
{
    const uint64_t as_set = worker->broker->settings->session_expiry_seconds;
    if (expiry_seconds == SESSION_EXPIRES_AS_SET)
        return as_set != 0 ? since + as_set * MS_PER_SECOND : 0;
    return expiry_seconds != SESSION_NEVER_EXPIRES
               ? since + (uint64_t)expiry_seconds * MS_PER_SECOND
               : 0;
}

void session_go_offline(struct session *session, uint64_t since, uint64_t last_seen)
{
    REACTOR_TRACE("session", "client \"%s\": offline, and kept", session->client_id);
    save(session, since, last_seen);
    session_add_parts(session);
    session->parts->absence = account_alloc(sizeof *session->parts->absence);
    *session->parts->absence =
        (struct absence){.expiry.run = on_expiry, .session = session, .last_seen = last_seen};
    const uint64_t end = session_expires_at(session->worker, session->expiry_seconds, since);
    if (end != 0)
        event_loop_schedule(session->worker->loop, &session->parts->absence->expiry,
                            clock_ms_until(end));
}

uint64_t session_offline_ms(const struct session *session)
{
    if (session->parts->absence == NULL)
        return 0;
    const uint64_t now = clock_now_ms();
    return now > session->parts->absence->last_seen ? now - session->parts->absence->last_seen : 0;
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
    const uint64_t now = clock_now_ms();
    session_go_offline(session, now, now);
}

void session_end(struct session *session)
{
    worker_assert_not_routing(session->worker);
    REACTOR_TRACE("session", "client \"%s\": ended", session->client_id);
    persist_session_end(session->worker, session->key, session_client_id(session));
    session_unsubscribe_all(session);
    will_publish(session);
    end_absence(session);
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
