#include "bridge/uplink.h"

#include "base/wall_clock.h"
#include "core/session/session.h"
#include "core/session/shared_group.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#define QUEUE_HEAD "$share/" TRUSTED_PREFIX "/"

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
        const struct message *message = held_at(uplink, uplink->next)->message;
        if (message == NULL)
            continue;
        const struct publish_packet packet = {
            .topic = message->topic,
            .payload = message->payload,
            .id = outbox_packet_id(uplink->next),
            .flags = (uint8_t)(1 << PUBLISH_QOS_SHIFT | (message->retain ? PUBLISH_RETAIN : 0) |
                               (uplink->next < uplink->suspects_end ? PUBLISH_DUP : 0)),
        };
        link_publish(uplink->remote, &packet);
        uplink->last_sent_at = event_loop_now_ms(uplink->local.worker->loop);
    }
}

static void forget(struct uplink *uplink, uint64_t number)
{
    struct held *held = held_at(uplink, number);
    uplink->bytes -= message_size(held->message);
    message_release(held->message);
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
    const uint64_t number = outbox_number_of(uplink->first, id);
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
    const struct message *message = held_at(uplink, uplink->first)->message;
    const uint64_t now = event_loop_now_ms(uplink->local.worker->loop);
    const uint64_t span_ms =
        uplink->local.worker->broker->settings->bridge.reject_seconds * MS_PER_SECOND;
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
    if (first_was_alone && uplink->remote->was_hung_up && !uplink->local.worker->stopping)
        count_failure(uplink);
}

static void local_received(struct link *local, const struct packet *packet)
{
    struct uplink *uplink = CONTAINER_OF(local, struct uplink, local);
    const struct publish *publish = &packet->publish;
    struct message *message = message_new((struct message_content){
        .topic = publish->topic, .payload = publish->payload, .retain = publish->retain});
    *held_at(uplink, uplink->end++) = (struct held){message, packet->id};
    uplink->bytes += message_size(message);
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
    if (local->worker->stopping)
        return;
    reactor_log("bridge: lost the link to its own queue: %s", cause);
    event_loop_schedule(local->worker->loop, &uplink->reopen, REOPEN_AFTER_MS);
}

static void reopen(struct timer *timer)
{
    struct uplink *uplink = CONTAINER_OF(timer, struct uplink, reopen);
    if (!uplink->local.worker->stopping)
        link_open_local(&uplink->local);
}

void uplink_start(struct uplink *uplink, struct link *remote, struct string_list prefixes,
                  sem_t *started)
{
    uplink->remote = remote;
    uplink->started = started;
    uplink->reopen.run = reopen;
    uplink->local = (struct link){
        .worker = remote->worker,
        .client_id = TRUSTED_PREFIX "-up",
        .filter_head = QUEUE_HEAD,
        .prefixes = prefixes,
        .ready = local_ready,
        .received = local_received,
        .lost = local_lost,
    };
    dead_letter_start(&uplink->dead_letter, remote->worker, dead_letter_stored);
    link_open_local(&uplink->local);
}

void uplink_free(struct uplink *uplink)
{
    while (uplink->first < uplink->end)
        forget(uplink, uplink->first);
}

static void retire_if_old(struct group *group, struct string_list prefixes)
{
    if (!span_starts_with(group->name, span_of(QUEUE_HEAD)))
        return;
    const struct span prefix = {group->full.filter.data, group->full.filter.length - strlen("/#")};
    for (size_t i = 0; i < prefixes.count; i++) {
        if (span_equals(prefix, span_of(prefixes.items[i])))
            return;
    }
    group_retire(group);
    if (group->queue.first < group->queue.end)
        reactor_log("bridge: messages under \"%.*s\" still wait from an earlier --bridge-up",
                    SPAN_ARGUMENTS(prefix));
}

void uplink_retire_old_queues(void *context)
{
    const struct worker *worker = context;
    for (size_t i = 0; i < worker->groups.bucket_count; i++) {
        for (struct table_link *link = worker->groups.buckets[i]; link != NULL; link = link->next)
            retire_if_old(CONTAINER_OF(link, struct group, link),
                          worker->broker->settings->bridge.up);
    }
}
