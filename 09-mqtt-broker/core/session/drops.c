#include "core/session/drops.h"

#include "base/account.h"
#include "base/log_limit.h"
#include "core/shard/upcalls.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <inttypes.h>

enum {
    SHORTEST_GAP_MS = 1000,
    LONGEST_GAP_MS = 64 * 1000,
};

struct drops {
    struct timer timer; /* runs until a whole gap has passed with nothing to report */
    struct session *session;
    const char *cause;
    uint64_t count;
    uint64_t reported;
    uint64_t gap_ms;
};

static void report(struct drops *drops)
{
    const struct span client_id = session_client_id(drops->session);
    drops->reported = drops->count;
    log_limited(REACTOR_LOG_WARNING, "",
                "client \"%.*s\": %" PRIu64 " messages dropped so far; the latest because %s",
                SPAN_ARGUMENTS(client_id), drops->count, drops->cause);
    sys_announce_drops(drops->session, drops->count);
}

static void report_if_new(struct timer *timer)
{
    struct drops *drops = CONTAINER_OF(timer, struct drops, timer);
    if (drops->reported == drops->count)
        return;
    event_loop_schedule(drops->session->worker->loop, timer, drops->gap_ms);
    if (drops->gap_ms < LONGEST_GAP_MS)
        drops->gap_ms *= 2;
    report(drops);
}

void drops_note(struct session *session, const char *cause)
{
    if (session->parts->drops == NULL) {
        session_add_parts(session);
        session->parts->drops = account_alloc(sizeof *session->parts->drops);
        *session->parts->drops = (struct drops){.timer.run = report_if_new, .session = session};
    }
    struct drops *drops = session->parts->drops;
    drops->count++;
    drops->cause = cause;
    REACTOR_TRACE("drop", "client \"%s\": %s", session->client_id, cause);
    worker_count_drop(session->worker,
                      (struct drop){session_client_id(session), session->link.hash, 1, cause});
    if (!timer_is_scheduled(&drops->timer)) {
        drops->gap_ms = SHORTEST_GAP_MS;
        event_loop_schedule(session->worker->loop, &drops->timer, 0);
    }
}

uint64_t drops_count(const struct session *session)
{
    return session->parts->drops != NULL ? session->parts->drops->count : 0;
}

void drops_end(struct session *session)
{
    struct drops *drops = session->parts->drops;
    if (drops == NULL)
        return;
    if (drops->reported != drops->count)
        report(drops);
    event_loop_cancel(session->worker->loop, &drops->timer);
    account_free(drops);
    session->parts->drops = NULL;
}
