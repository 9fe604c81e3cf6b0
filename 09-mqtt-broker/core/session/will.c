#include "core/session/will.h"

#include "base/account.h"
#include "base/wall_clock.h"
#include "codec/properties.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* A connected client's will is stored with its delay in place of a due time: see notes/store.md.
 * A longer delay than this, which is 31 years, could be taken for a date. */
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
    session->will = account_alloc(sizeof *session->will);
    *session->will = (struct will){
        .timer = {.run = fall_due},
        .session = session,
        .message = message_new(content),
    };
    return session->will;
}

static void free_will(struct session *session)
{
    event_loop_cancel(session->worker->loop, &session->will->timer);
    message_release(session->will->message);
    account_free(session->will);
    session->will = NULL;
}

static struct message_content content_at(struct message_content content, uint64_t lifetime_ms,
                                         uint64_t time)
{
    content.expires_at = lifetime_ms != 0 ? time + lifetime_ms : 0;
    return content;
}

static void save(const struct will *will, uint64_t due_at)
{
    const struct worker *worker = will->session->worker;
    if (!worker_stores(worker, will->key))
        return;
    const struct message_content content =
        content_at(message_content_of(will->message), will->lifetime_ms, due_at);
    store_put_will(worker->store, will->key, &content, due_at);
}

/* The session's key ties a will to it, and only one that can wait for a return needs that. Any
 * other gets its own, so that a late record of its end cannot end its successor. */
static uint64_t key_for(const struct will *will)
{
    const struct session *session = will->session;
    if (session->worker->store == NULL)
        return 0;
    return will->delay_ms > 0 && session->key != 0 ? session->key
                                                   : broker_new_id(session->worker->broker);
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
    save(will, will->delay_ms < LONGEST_STORED_DELAY_MS ? will->delay_ms : LONGEST_STORED_DELAY_MS);
}

void will_cancel(struct session *session)
{
    if (session->will == NULL)
        return;
    if (worker_stores(session->worker, session->will->key))
        store_put_will(session->worker->store, session->will->key, NULL, 0);
    free_will(session);
}

void will_start(struct session *session)
{
    struct will *will = session->will;
    if (will == NULL || will->delay_ms == 0) {
        will_publish(session);
        return;
    }
    /* If the session expires sooner, session_end publishes it then [MQTT-3.1.2-8]. */
    event_loop_schedule(session->worker->loop, &will->timer, will->delay_ms);
    save(will, wall_clock_ms() + will->delay_ms);
}

void will_publish(struct session *session)
{
    const struct will *will = session->will;
    if (will == NULL)
        return;
    /* It was allowed at the CONNECT, but the rules may have been reloaded since. */
    const struct fault fault = permit_publish(session, will->message->topic);
    if (fault.rule != NULL) {
        reactor_log("client \"%.*s\": will refused: %s", SPAN_ARGUMENTS(session_client_id(session)),
                    fault.rule);
        will_cancel(session);
        return;
    }
    route_unanswered(
        session->worker,
        content_at(message_content_of(will->message), will->lifetime_ms, wall_clock_ms()),
        will->key != 0 ? &(struct effects){.ends_will_key = will->key} : NULL);
    free_will(session);
}

void will_restore(struct worker *worker, struct session *session, uint64_t key,
                  const struct message *message, uint64_t due_at)
{
    const uint64_t lifetime_ms = message->expires_at != 0 ? message->expires_at - due_at : 0;
    if (session == NULL) {
        route_unanswered(worker,
                         content_at(message_content_of(message), lifetime_ms, wall_clock_ms()),
                         &(struct effects){.ends_will_key = key});
        return;
    }
    struct will *will = new_will(session, message_content_of(message));
    will->lifetime_ms = lifetime_ms;
    will->key = key;
    if (due_at > LONGEST_STORED_DELAY_MS) {
        event_loop_schedule(worker->loop, &will->timer, wall_clock_ms_until(due_at));
    } else { /* its client was connected at the crash */
        will->delay_ms = due_at;
        will_start(session);
    }
}
