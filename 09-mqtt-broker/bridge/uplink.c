#include "bridge/uplink.h"

#include "base/account.h"
#include "base/steady_clock.h"
#include "base/time_units.h"
#include "bridge/names.h"
#include "codec/packet_id.h"
#include "reactor/log.h"
#include "reactor/memory.h"

enum {
    MAX_HELD_BYTES = 16 * 1024 * 1024,
    MAX_SHARE_OF_MEMORY = 8, /* nor does the window take more than an eighth of --max-memory */
    BACKLOG_COUNT = 32,      /* with this many in the window, more are probably waiting */
    REOPEN_AFTER_MS = 1000,
    PAUSE_MS = 1000,
    FAILURES = 5,
    FAILURES_FOR_A_KNOWN_TOPIC = 2,
    /* A server that rejects a message hangs up at once. A cluster in trouble hangs up too, but only
     * after a time-out of its own. */
    PROMPT_MS = 2000,
};

static const struct settings *settings_of(const struct uplink *uplink)
{
    return broker_settings(uplink->local.broker);
}

/* ---- The window */

static struct held *held_at(struct uplink *uplink, uint64_t number)
{
    return &uplink->window[number % UPLINK_WINDOW];
}

static size_t size_of(const struct message_content *message)
{
    return sizeof *message + message->topic.length + message->properties.length +
           message->payload.length;
}

/* The copy and its bytes are one allocation, for account_free. */
static struct message_content *copy_of(const struct message_content *message)
{
    struct message_content *copy = account_alloc(size_of(message));
    uint8_t *bytes = (uint8_t *)(copy + 1);
    *copy = *message;
    copy->topic = span_copy(&bytes, message->topic);
    copy->properties = span_copy(&bytes, message->properties);
    copy->payload = span_copy(&bytes, message->payload);
    return copy;
}

static bool has_room(const struct uplink *uplink)
{
    return uplink->end - uplink->first < UPLINK_WINDOW && uplink->bytes < MAX_HELD_BYTES &&
           uplink->bytes < settings_of(uplink)->limits.memory_bytes / MAX_SHARE_OF_MEMORY;
}

static void note_retained(struct uplink *uplink, const struct message_content *message)
{
    if (message == NULL || !message->retain || !topics_go_up(uplink->topics, message->topic))
        return;
    struct retained_entry *entry = retained_index_open(&uplink->retained, message->topic);
    entry->digest = retained_digest(message->payload);
    entry->expires_at = message->expires_at;
    if (entry->digest == DIGEST_EMPTY)
        retained_index_remove(&uplink->retained, entry);
}

static void hold(struct uplink *uplink, const struct message_content *message, uint16_t local_id)
{
    struct message_content *copy = copy_of(message);
    *held_at(uplink, uplink->end++) = (struct held){.message = copy, .local_id = local_id};
    uplink->bytes += size_of(copy);
    note_retained(uplink, copy);
}

/* Only now may our broker take the message out of its queue. */
static void finish(struct uplink *uplink, uint64_t number)
{
    struct held *held = held_at(uplink, number);
    if (held->local_id != 0 && uplink->local.is_connected)
        link_acknowledge(&uplink->local, held->local_id);
    uplink->bytes -= size_of(held->message);
    account_free(held->message);
    *held = (struct held){0};
    for (; uplink->first < uplink->end && !held_at(uplink, uplink->first)->message; uplink->first++)
        uplink->failures = 0;
    if (uplink->next < uplink->first)
        uplink->next = uplink->first;
}

static void empty_window(struct uplink *uplink)
{
    while (uplink->first < uplink->end)
        finish(uplink, uplink->first);
}

/* ---- Sending */

/* Returns false if the message is too large for the remote broker. */
static bool publish(struct uplink *uplink, const struct held *held, uint16_t id)
{
    struct message_content message = *held->message;
    struct text topic = {0};
    struct text properties = {0};
    message.qos = 1;
    if (uplink->topics->remote_head[0] != '\0') {
        text_printf(&topic, "%s%.*s", uplink->topics->remote_head, SPAN_ARGUMENTS(message.topic));
        message.topic = text_span(&topic);
    }
    if (message.retain && message.payload.length > 0) {
        text_append(&properties, message.properties);
        text_append(&properties, text_span(&uplink->mark));
        message.properties = text_span(&properties);
    }
    const bool fits = link_can_carry(uplink->remote, &message);
    if (fits)
        link_publish(uplink->remote, &message, id, held->may_have_arrived);
    text_free(&topic);
    text_free(&properties);
    return fits;
}

/* The remote broker still has the value from before this change, which a repair must clear. But if
 * the window holds a later change of the topic, that one puts it right. */
static void note_expired_change(struct uplink *uplink, uint64_t number)
{
    const struct message_content *change = held_at(uplink, number)->message;
    if (!change->retain || !topics_go_up(uplink->topics, change->topic))
        return;
    for (uint64_t later = number + 1; later < uplink->end; later++) {
        const struct message_content *other = held_at(uplink, later)->message;
        if (other != NULL && other->retain && span_equals(other->topic, change->topic))
            return;
    }
    struct retained_entry *entry = retained_index_open(&uplink->retained, change->topic);
    entry->digest = DIGEST_UNKNOWN;
    entry->expires_at = 0;
    uplink->has_lost_change = true;
}

static void send_one(struct uplink *uplink, uint64_t number)
{
    struct held *held = held_at(uplink, number);
    if (held->message == NULL || held->rejection != NULL)
        return;
    const uint64_t expires_at = held->message->expires_at;
    if (expires_at != 0 && !held->may_have_arrived && steady_clock_ms() > expires_at) {
        note_expired_change(uplink, number);
        finish(uplink, number);
    } else if (publish(uplink, held, packet_id_of(number))) {
        held->may_have_arrived = true;
        uplink->last_sent_at = event_loop_now_ms(uplink->local.loop);
    } else {
        held->rejection = client_reason_text(REASON_PACKET_TOO_LARGE);
    }
}

static bool may_send_next(const struct uplink *uplink)
{
    const bool is_alone = uplink->next == uplink->first;
    return uplink->next < uplink->end && uplink->is_remote_ready &&
           !timer_is_scheduled(&uplink->pause) && link_has_room(uplink->remote) &&
           (is_alone || uplink->first >= uplink->suspects_end);
}

/* Rejected messages wait until they are first in the window, so dead letters keep their order. */
static void store_dead_letter(struct uplink *uplink)
{
    struct held *held = held_at(uplink, uplink->first);
    if (uplink->is_storing_dead_letter || uplink->first == uplink->end || held->rejection == NULL)
        return;
    uplink->dead_letter_number = uplink->first;
    uplink->is_storing_dead_letter =
        dead_letter_put(&uplink->dead_letter, held->message, held->rejection);
    if (!uplink->is_storing_dead_letter) {
        held->rejection = NULL;
        event_loop_schedule(uplink->local.loop, &uplink->pause, PAUSE_MS);
    }
}

/* Does all that can be done now. Every event ends with this. */
static void make_progress(struct uplink *uplink)
{
    while (may_send_next(uplink))
        send_one(uplink, uplink->next++);
    if (!broker_is_stopping(uplink->local.broker))
        store_dead_letter(uplink);
    const uint64_t count = uplink->end - uplink->first;
    uplink->has_had_backlog |= !has_room(uplink) || count >= BACKLOG_COUNT ||
                               count >= settings_of(uplink)->limits.in_flight;
    link_set_reading(&uplink->local, has_room(uplink));
}

bool uplink_has_room_for_extra(const struct uplink *uplink)
{
    return has_room(uplink) && uplink->end - uplink->first < UPLINK_WINDOW / 2;
}

void uplink_send_extra(struct uplink *uplink, const struct message_content *message)
{
    hold(uplink, message, 0);
    make_progress(uplink);
}

void uplink_doubt_retained(struct uplink *uplink)
{
    for (size_t left = uplink->retained.table.count; left > 0; left--)
        retained_index_rotate(&uplink->retained)->digest = DIGEST_UNKNOWN;
    for (uint64_t number = uplink->first; number < uplink->end; number++)
        note_retained(uplink, held_at(uplink, number)->message);
}

/* ---- Refusals */

static void go_back_to_first(struct uplink *uplink)
{
    if (uplink->next > uplink->suspects_end)
        uplink->suspects_end = uplink->next;
    uplink->next = uplink->first;
}

/* A packet id may be used again only when its last use has been answered. */
static void end_pause(struct timer *timer)
{
    struct uplink *uplink = CONTAINER_OF(timer, struct uplink, pause);
    if (uplink->remote->in_flight > 0) {
        event_loop_schedule(uplink->local.loop, timer, PAUSE_MS);
        return;
    }
    go_back_to_first(uplink);
    make_progress(uplink);
}

static void dead_letter_stored(struct dead_letter *dead_letter)
{
    struct uplink *uplink = CONTAINER_OF(dead_letter, struct uplink, dead_letter);
    uplink->is_storing_dead_letter = false;
    if (uplink->dead_letter_number == uplink->first && uplink->first < uplink->end)
        finish(uplink, uplink->first);
    make_progress(uplink);
}

/* The first message has failed, and the remote broker has not said whether that will last. */
static void count_failure(struct uplink *uplink, const char *cause)
{
    struct held *held = held_at(uplink, uplink->first);
    const uint64_t now = event_loop_now_ms(uplink->local.loop);
    const uint64_t span_ms = settings_of(uplink)->bridge.reject_seconds * MS_PER_SECOND;
    if (now - uplink->last_sent_at > PROMPT_MS)
        return;
    if (uplink->failures++ == 0)
        uplink->first_failure_at = now;
    const bool is_rejected =
        dead_letter_knows(&uplink->dead_letter, held->message->topic)
            ? uplink->failures >= FAILURES_FOR_A_KNOWN_TOPIC
            : uplink->failures >= FAILURES && now - uplink->first_failure_at >= span_ms;
    if (is_rejected)
        held->rejection = cause;
}

static bool is_lasting(uint8_t reason)
{
    return reason == REASON_NOT_AUTHORIZED || reason == REASON_BAD_TOPIC ||
           reason == REASON_PACKET_TOO_LARGE || reason == REASON_BAD_PAYLOAD_FORMAT;
}

/* A remote broker that is full will have room again, so that never makes a dead letter. */
static void pause_after_refusal(struct uplink *uplink, uint64_t number, uint8_t reason)
{
    if (!uplink->has_logged_refusal)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "bridge: the remote broker refused a message to \"%.*s\": %s; retrying",
                       SPAN_ARGUMENTS(held_at(uplink, number)->message->topic),
                       client_reason_text(reason));
    uplink->has_logged_refusal = true;
    if (reason != REASON_QUOTA_EXCEEDED && number == uplink->first)
        count_failure(uplink, client_reason_text(reason));
    event_loop_schedule(uplink->local.loop, &uplink->pause, PAUSE_MS);
}

/* ---- The remote link */

void uplink_remote_ready(struct uplink *uplink)
{
    uplink->is_remote_ready = true;
    make_progress(uplink);
}

void uplink_remote_writable(struct uplink *uplink)
{
    make_progress(uplink);
}

void uplink_remote_acknowledged(struct uplink *uplink, uint16_t id, uint8_t reason)
{
    const uint64_t number = packet_id_to_number(uplink->first, id);
    struct held *held = held_at(uplink, number);
    const bool is_awaited = number < uplink->next && held->may_have_arrived;
    if (is_awaited)
        held->may_have_arrived = false;
    /* A message that followed a refused one is sent again too, even if it was accepted. Otherwise
     * the refused one would arrive last, and an old retained value could replace a newer one. */
    if (!is_awaited || timer_is_scheduled(&uplink->pause)) {
        make_progress(uplink);
        return;
    }
    if (reason < REASON_UNSPECIFIED) {
        uplink->sent++;
        finish(uplink, number);
        uplink->has_logged_refusal &= uplink->first < uplink->end;
    } else if (is_lasting(reason)) {
        held->rejection = client_reason_text(reason);
    } else {
        pause_after_refusal(uplink, number, reason);
    }
    make_progress(uplink);
}

void uplink_remote_lost(struct uplink *uplink)
{
    const bool first_was_alone =
        uplink->next == uplink->first + 1 && held_at(uplink, uplink->first)->may_have_arrived;
    uplink->is_remote_ready = false;
    event_loop_cancel(uplink->local.loop, &uplink->pause);
    go_back_to_first(uplink);
    if (first_was_alone && uplink->remote->ending == LINK_HUNG_UP)
        count_failure(uplink, "it keeps hanging up");
    make_progress(uplink);
}

/* ---- The local link */

static void local_received(struct link *local, const struct incoming *message)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    if (!uplink->has_queues)
        return;
    if (!topics_come_down(uplink->topics, message->content.topic))
        hold(uplink, &message->content, message->id);
    else if (message->id != 0)
        link_acknowledge(local, message->id);
    make_progress(uplink);
}

/* The first connection only subscribes, and leaves all messages unacknowledged for the second. If
 * it held them, a stored backlog could fill the window, and we would never read the SUBACK. */
static void local_subscribed(struct link *local, uint8_t reason)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    if (reason >= REASON_UNSPECIFIED)
        reactor_log("bridge: a --bridge-up filter has more levels than --max-topic-levels");
    uplink->has_queues = true;
    link_close(local);
    link_open_local(local);
}

static void local_connected(struct link *local)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    const struct client_subscription queues = {BRIDGE_QUEUE_HEAD, uplink->topics->up,
                                               .options = 1 | SUBSCRIBE_RETAIN_AS_PUBLISHED};
    if (!uplink->has_queues)
        link_subscribe(local, &queues);
    else if (uplink->started != NULL && sem_post(uplink->started) == 0)
        uplink->started = NULL;
}

/* Our broker still has every QoS 1 message of the window, and will send them again. */
static void local_lost(struct link *local, const char *cause)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    empty_window(uplink);
    if (broker_is_stopping(local->broker))
        return;
    reactor_log_at(REACTOR_LOG_WARNING, "bridge: lost the link to its own queue: %s", cause);
    event_loop_schedule(local->loop, &uplink->reopen, REOPEN_AFTER_MS);
}

static void reopen(struct timer *timer)
{
    struct uplink *uplink = CONTAINER_OF(timer, struct uplink, reopen);
    if (!broker_is_stopping(uplink->local.broker))
        link_open_local(&uplink->local);
}

void uplink_init(struct uplink *uplink, struct link *remote, const struct topics *topics)
{
    uplink->remote = remote;
    uplink->topics = topics;
    uplink->has_queues = topics->up.count == 0;
    uplink->reopen.run = reopen;
    uplink->pause.run = end_pause;
    uplink->mark = client_encode_user_property("bridge", remote->login.client_id);
    uplink->local = (struct link){
        .broker = remote->broker,
        .loop = remote->loop,
        .login = {.client_id = BRIDGE_PREFIX "-up"},
        .connected = local_connected,
        .subscribed = local_subscribed,
        .received = local_received,
        .lost = local_lost,
    };
    retained_index_init(&uplink->retained);
}

void uplink_start(struct uplink *uplink, sem_t *started)
{
    uplink->started = started;
    dead_letter_start(&uplink->dead_letter, uplink->remote, dead_letter_stored);
    link_open_local(&uplink->local);
}

void uplink_free(struct uplink *uplink)
{
    for (uint64_t number = uplink->first; number < uplink->end; number++)
        account_free(held_at(uplink, number)->message);
    retained_index_clear(&uplink->retained);
    text_free(&uplink->mark);
}
