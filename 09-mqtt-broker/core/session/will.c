#include "core/session/will.h"

#include "base/account.h"
#include "base/log_limit.h"
#include "codec/properties.h"
#include "core/shard/clock.h"
#include "core/shard/commit.h"
#include "core/shard/hooks.h"
#include "core/shard/persist.h"
#include "core/shard/upcalls.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* A will's record has one field for its due time. While the client is connected there is no due
 * time yet, so that field holds the delay instead (notes/store.md). The session's record tells the
 * two apart, but it is written just after the will's. For a crash in between, size does: a delay is
 * at most this, which is 31 years, and any date since 2001 is larger. */
#define LONGEST_STORED_DELAY_MS UINT64_C(1000000000000)

struct will {
    struct timer timer;
    struct session *session;
    struct message *message;
    uint64_t lifetime_ms; /* counted from its publication; 0: unlimited */
    uint64_t delay_ms;
    uint64_t key; /* in the store; 0 if it is not stored */
};

static void fall_due(struct timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct will, timer)->session;
    if (!session->worker->stopping)
        will_publish(session);
}

static struct will *new_will(struct session *session, struct message_content content)
{
    session_add_parts(session);
    session->parts->will = account_alloc(sizeof *session->parts->will);
    *session->parts->will = (struct will){
        .timer = {.run = fall_due},
        .session = session,
        .message = message_new(content),
    };
    return session->parts->will;
}

static void free_will(struct session *session)
{
    event_loop_cancel(session->worker->loop, &session->parts->will->timer);
    message_release(session->parts->will->message);
    account_free(session->parts->will);
    session->parts->will = NULL;
}

/* The will's content as if it were published at this time. */
static struct message_content content_at(struct message_content content, uint64_t lifetime_ms,
                                         uint64_t time)
{
    content.expires_at = lifetime_ms != 0 ? time + lifetime_ms : 0;
    return content;
}

static void save(const struct will *will, uint64_t due_at)
{
    const struct message_content content =
        content_at(message_content_of(will->message), will->lifetime_ms, due_at);
    persist_will(will->session->worker, will->key, &content, due_at);
}

/* A will with a delay is stored under its session's key. After a restart that tells us whose will
 * it is, so that the client can still cancel it by coming back. Any other will gets a new key. The
 * record that ends a will may be written late, after the same client has set its next one, and with
 * a shared key it would end that one too. */
static uint64_t key_for(const struct will *will)
{
    const struct session *session = will->session;
    return will->delay_ms > 0 && session->key != 0 ? session->key
                                                   : persist_new_key(session->worker);
}

void will_set(struct session *session, const struct publish *publish)
{
    const struct properties *properties = &publish->properties;
    uint8_t *scratch = reactor_alloc(properties->raw.length + 1);
    const struct message_content content = {
        .topic = publish->topic,
        .properties = properties_copy_travelling(properties, scratch),
        .payload = publish->payload,
        .qos = publish->qos,
        .retain = publish->retain,
    };
    struct will *will = new_will(session, content);
    free(scratch);
    will->delay_ms = (uint64_t)properties->will_delay * MS_PER_SECOND;
    will->lifetime_ms = message_lifetime_ms(properties);
    will->key = key_for(will);
    if (will->key != 0 && will->key == session->key)
        commits_spare_will(session->worker, will->key);
    REACTOR_TRACE("will", "client \"%s\": set", session->client_id);
    save(will, will->delay_ms < LONGEST_STORED_DELAY_MS ? will->delay_ms : LONGEST_STORED_DELAY_MS);
}

void will_cancel(struct session *session)
{
    if (session->parts->will == NULL)
        return;
    REACTOR_TRACE("will", "client \"%s\": cancelled", session->client_id);
    persist_will(session->worker, session->parts->will->key, NULL, 0);
    free_will(session);
}

void will_start(struct session *session)
{
    struct will *will = session->parts->will;
    if (will == NULL || will->delay_ms == 0) {
        will_publish(session);
        return;
    }
    REACTOR_TRACE("will", "client \"%s\": its delay has begun", session->client_id);
    /* If the session expires sooner, session_end publishes it then [MQTT-3.1.2-8]. */
    event_loop_schedule(session->worker->loop, &will->timer, will->delay_ms);
    save(will, clock_now_ms() + will->delay_ms);
}

void will_publish(struct session *session)
{
    const struct will *will = session->parts->will;
    if (will == NULL)
        return;
    /* It was allowed at the CONNECT, but the rules may have been reloaded since. */
    const struct fault fault = session_may_publish(session, will->message->topic);
    if (fault.rule != NULL) {
        log_limited(REACTOR_LOG_WARNING, "", "client \"%.*s\": will refused: %s",
                    SPAN_ARGUMENTS(session_client_id(session)), fault.rule);
        will_cancel(session);
        return;
    }
    const struct message_content content =
        content_at(message_content_of(will->message), will->lifetime_ms, clock_now_ms());
    REACTOR_TRACE("will", "client \"%s\": published", session->client_id);
    hooks_tell_message(session->worker, NINEMQ_FROM_WILL, session_identity(session), &content);
    route_internal_publish(session->worker, content,
                           will->key != 0 ? &(struct commit_extras){.ends_will_key = will->key}
                                          : NULL);
    free_will(session);
}

void will_restore(struct worker *worker, struct session *session, uint64_t key,
                  const struct message *message, uint64_t due_at, bool was_offline)
{
    const uint64_t lifetime_ms = message->expires_at != 0 ? message->expires_at - due_at : 0;
    if (session == NULL) {
        const struct message_content content =
            content_at(message_content_of(message), lifetime_ms, clock_now_ms());
        hooks_tell_message(worker, NINEMQ_FROM_WILL, (struct identity){0}, &content);
        route_internal_publish(worker, content, &(struct commit_extras){.ends_will_key = key});
        return;
    }
    struct will *will = new_will(session, message_content_of(message));
    will->lifetime_ms = lifetime_ms;
    will->key = key;
    if (was_offline || due_at > LONGEST_STORED_DELAY_MS) {
        event_loop_schedule(worker->loop, &will->timer, clock_ms_until(due_at));
    } else { /* its client was connected at the crash */
        will->delay_ms = due_at;
        will_start(session);
    }
}
