#include "bridge/uplink.h"

#include "base/account.h"
#include "base/time_units.h"
#include "codec/packet_id.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#define QUEUE_HEAD "$share/" BRIDGE_PREFIX "/"

enum {
    MAX_HELD_BYTES = 16 * 1024 * 1024,
    REOPEN_AFTER_MS = 1000,
    FAILURES = 5,
    FAILURES_FOR_A_KNOWN_TOPIC = 2,
    /* A rejection comes at once. A cluster in trouble hangs up too, but after a time-out. */
    PROMPT_MS = 2000,
};

static struct held *held_at(struct uplink *uplink, uint64_t number)
{
    return &uplink->window[number % UPLINK_WINDOW];
}

static size_t size_of(const struct message_content *message)
{
    return sizeof *message + message->topic.length + message->payload.length;
}

/* One allocation, for account_free. */
static struct message_content *copy_of(const struct publish *publish)
{
    struct message_content view = {
        .topic = publish->topic, .payload = publish->payload, .retain = publish->retain};
    struct message_content *copy = account_alloc(size_of(&view));
    uint8_t *bytes = (uint8_t *)(copy + 1);
    *copy = view;
    copy->topic = span_copy(&bytes, view.topic);
    copy->payload = span_copy(&bytes, view.payload);
    return copy;
}

static void update_reading(struct uplink *uplink)
{
    if (uplink->local.context != NULL)
        link_set_reading(&uplink->local, uplink->end - uplink->first < UPLINK_WINDOW &&
                                             uplink->bytes < MAX_HELD_BYTES);
}

static bool may_send_next(const struct uplink *uplink)
{
    const bool is_alone = uplink->next == uplink->first;
    return uplink->next < uplink->end && uplink->remote->is_ready &&
           !uplink->is_storing_dead_letter && link_is_writable(uplink->remote) &&
           (is_alone || uplink->first >= uplink->suspects_end);
}

void uplink_send(struct uplink *uplink)
{
    for (; may_send_next(uplink); uplink->next++) {
        const struct message_content *message = held_at(uplink, uplink->next)->message;
        if (message == NULL)
            continue;
        const struct publish_packet packet = {
            .topic = message->topic,
            .payload = message->payload,
            .id = packet_id_of(uplink->next),
            .flags = (uint8_t)(1 << PUBLISH_QOS_SHIFT | (message->retain ? PUBLISH_RETAIN : 0) |
                               (uplink->next < uplink->suspects_end ? PUBLISH_DUP : 0)),
        };
        link_publish(uplink->remote, &packet);
        uplink->last_sent_at = event_loop_now_ms(uplink->local.loop);
    }
}

static void forget(struct uplink *uplink, uint64_t number)
{
    struct held *held = held_at(uplink, number);
    uplink->bytes -= size_of(held->message);
    account_free(held->message);
    held->message = NULL;
    for (; uplink->first < uplink->end && !held_at(uplink, uplink->first)->message; uplink->first++)
        uplink->failures = 0;
    if (uplink->next < uplink->first)
        uplink->next = uplink->first;
}

/* Only now may our broker take it out of the queue. */
static void finish(struct uplink *uplink, uint64_t number)
{
    if (held_at(uplink, number)->local_id != 0)
        link_acknowledge(&uplink->local, held_at(uplink, number)->local_id);
    forget(uplink, number);
    update_reading(uplink);
    uplink_send(uplink);
}

void uplink_acknowledged(struct uplink *uplink, uint16_t id)
{
    const uint64_t number = packet_id_to_number(uplink->first, id);
    if (number < uplink->next && held_at(uplink, number)->message != NULL) {
        uplink->sent++;
        finish(uplink, number);
    }
}

static void dead_letter_stored(struct dead_letter *dead_letter)
{
    struct uplink *uplink = CONTAINER_OF(dead_letter, struct uplink, dead_letter);
    uplink->is_storing_dead_letter = false;
    if (uplink->dead_letter_number == uplink->first && uplink->first < uplink->end)
        finish(uplink, uplink->first);
    else
        uplink_send(uplink);
}

static void count_failure(struct uplink *uplink)
{
    const struct message_content *message = held_at(uplink, uplink->first)->message;
    const uint64_t now = event_loop_now_ms(uplink->local.loop);
    const uint64_t span_ms =
        broker_settings(uplink->local.broker)->bridge.reject_seconds * MS_PER_SECOND;
    if (now - uplink->last_sent_at > PROMPT_MS)
        return;
    if (uplink->failures++ == 0)
        uplink->first_failure_at = now;
    const bool is_rejected =
        dead_letter_knows(&uplink->dead_letter, message->topic)
            ? uplink->failures >= FAILURES_FOR_A_KNOWN_TOPIC
            : uplink->failures >= FAILURES && now - uplink->first_failure_at >= span_ms;
    if (is_rejected) {
        uplink->dead_letter_number = uplink->first;
        uplink->is_storing_dead_letter = dead_letter_put(&uplink->dead_letter, message);
    }
}

void uplink_remote_lost(struct uplink *uplink)
{
    const bool first_was_alone = uplink->next == uplink->first + 1;
    if (uplink->next > uplink->suspects_end)
        uplink->suspects_end = uplink->next;
    uplink->next = uplink->first;
    if (first_was_alone && uplink->remote->was_hung_up && !broker_is_stopping(uplink->local.broker))
        count_failure(uplink);
}

static void local_received(struct link *local, const struct packet *packet)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    struct message_content *message = copy_of(&packet->publish);
    *held_at(uplink, uplink->end++) = (struct held){message, packet->id};
    uplink->bytes += size_of(message);
    update_reading(uplink);
    uplink_send(uplink);
}

static void local_ready(struct link *local)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    if (uplink->started != NULL && sem_post(uplink->started) == 0)
        uplink->started = NULL;
}

/* Our broker still has them all, and lends them again. */
static void local_lost(struct link *local, const char *cause)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    uplink_free(uplink);
    if (broker_is_stopping(local->broker))
        return;
    reactor_log("bridge: lost the link to its own queue: %s", cause);
    event_loop_schedule(local->loop, &uplink->reopen, REOPEN_AFTER_MS);
}

static void reopen(struct timer *timer)
{
    struct uplink *uplink = CONTAINER_OF(timer, struct uplink, reopen);
    if (!broker_is_stopping(uplink->local.broker))
        link_open_local(&uplink->local);
}

void uplink_start(struct uplink *uplink, struct link *remote, struct string_list prefixes,
                  sem_t *started)
{
    uplink->remote = remote;
    uplink->started = started;
    uplink->reopen.run = reopen;
    uplink->local = (struct link){
        .broker = remote->broker,
        .loop = remote->loop,
        .client_id = BRIDGE_PREFIX "-up",
        .filter_head = QUEUE_HEAD,
        .prefixes = prefixes,
        .ready = local_ready,
        .received = local_received,
        .lost = local_lost,
    };
    dead_letter_start(&uplink->dead_letter, remote, dead_letter_stored);
    link_open_local(&uplink->local);
}

void uplink_free(struct uplink *uplink)
{
    while (uplink->first < uplink->end)
        forget(uplink, uplink->first);
}

static bool is_old_queue(void *broker, struct span name, bool has_messages)
{
    const struct string_list prefixes = broker_settings(broker)->bridge.up;
    if (!span_starts_with(name, span_of(QUEUE_HEAD)))
        return false;
    struct span prefix = span_after(name, strlen(QUEUE_HEAD));
    prefix.length -= strlen("/#");
    for (size_t i = 0; i < prefixes.count; i++) {
        if (span_equals(prefix, span_of(prefixes.items[i])))
            return false;
    }
    if (has_messages)
        reactor_log("bridge: messages under \"%.*s\" still wait from an earlier --bridge-up",
                    SPAN_ARGUMENTS(prefix));
    return true;
}

void uplink_retire_old_queues(struct broker *broker)
{
    broker_retire_groups(broker, is_old_queue, broker);
}
