#include "bridge/down_sync.h"

#include "base/account.h"
#include "base/hash.h"
#include "reactor/memory.h"

enum {
    IDENTIFIER_COUNT = 1 << 27,
    ENTRIES_PER_TURN = 1024,
    WAIT_FOR_ROOM_MS = 20,
};

static void run_after(struct down_sync *sync, void (*step)(struct timer *timer), uint64_t delay_ms)
{
    sync->timer.run = step;
    event_loop_schedule(sync->remote->loop, &sync->timer, delay_ms);
}

/* Step 3. An empty retained message removes the one that a broker holds. */
static void clear_unconfirmed(struct timer *timer)
{
    struct down_sync *sync = CONTAINER_OF(timer, struct down_sync, timer);
    for (size_t i = 0; i < ENTRIES_PER_TURN && link_has_room(sync->local); i++) {
        struct retained_entry *entry = retained_index_rotate(&sync->copies);
        if (entry == NULL) {
            down_sync_stop(sync);
            return;
        }
        if (!entry->is_confirmed && entry->digest != DIGEST_EMPTY)
            link_publish(sync->local,
                         &(struct message_content){.topic = entry->topic, .retain = true}, 0,
                         false);
        retained_index_remove(&sync->copies, entry);
    }
    run_after(sync, clear_unconfirmed, link_has_room(sync->local) ? 0 : WAIT_FOR_ROOM_MS);
}

static void replay_ended(struct replay_wait *replay)
{
    struct down_sync *sync = CONTAINER_OF(replay, struct down_sync, replay);
    sync->is_comparing = false;
    clear_unconfirmed(&sync->timer);
}

/* Step 2. A message that the remote broker queued while we were away carries the identifier of an
 * earlier connection. That is how we know that it is not part of this replay. */
static void subscribe(struct down_sync *sync)
{
    const struct connack *connack = &sync->remote->connack;
    const uint64_t random = hash_number(sync->identifier, event_loop_now_ms(sync->remote->loop));
    sync->identifier = connack->has_identifiers
                           ? DOWN_FIRST_IDENTIFIER + (uint32_t)(random % IDENTIFIER_COUNT)
                           : 0;
    const struct client_subscription subscription = {
        .head = sync->topics->remote_head,
        .filters = sync->topics->down,
        .options = 1 | SUBSCRIBE_NO_LOCAL | SUBSCRIBE_RETAIN_AS_PUBLISHED,
        .identifier = sync->identifier,
    };
    link_subscribe(sync->remote, &subscription);
    /* In a new session with no copies, there is nothing that could be repeated or out of date. */
    sync->is_comparing = connack->session_present || sync->copies.table.count > 0;
    if (sync->is_comparing)
        replay_wait_start(&sync->replay);
}

static void note_copy(void *context, const struct message_info *message)
{
    struct down_sync *sync = context;
    retained_index_open(&sync->copies, message->content.topic)->digest =
        retained_digest(message->content.payload);
}

/* Step 1. The remote link is not read meanwhile, so that no message can change a copy unseen. */
static void index_copies(struct timer *timer)
{
    struct down_sync *sync = CONTAINER_OF(timer, struct down_sync, timer);
    const bool has_more = retained_scan_step(&sync->scan);
    link_set_reading(sync->remote, !has_more);
    if (has_more)
        run_after(sync, index_copies, 0);
    else
        subscribe(sync);
}

void down_sync_start(struct down_sync *sync)
{
    index_copies(&sync->timer);
}

/* In version 3.1.1, RETAIN marks a replayed message. If the session was there all along, we have
 * had that message before. With DUP it is an earlier one that we never acknowledged. */
static bool is_news_in_3_1_1(struct down_sync *sync, const struct incoming *message)
{
    sync->replay.has_heard = true;
    return !sync->is_comparing || !sync->remote->connack.session_present || message->dup;
}

/* In version 5, a live message can have RETAIN too. But a replay has each topic only once. So only
 * a topic's first message can be a replayed one, and a command that is really sent again passes. */
static bool is_news_in_5(struct down_sync *sync, const struct incoming *message)
{
    const struct span topic = message->content.topic;
    /* The remote broker decides how many new topics there are, so memory sets a limit. A topic that
     * gets no entry may have its message forwarded twice, but no copy goes wrong. */
    struct retained_entry *copy = sync->is_comparing && !account_is_tight()
                                      ? retained_index_open(&sync->copies, topic)
                                      : retained_index_find(&sync->copies, topic);
    sync->replay.has_heard |= copy == NULL || !copy->is_confirmed;
    if (copy == NULL)
        return true;
    const uint64_t digest = retained_digest(message->content.payload);
    const bool may_be_replayed = message->identifier == sync->identifier && !message->dup;
    const bool is_repeat = may_be_replayed && !copy->is_confirmed && copy->digest == digest;
    copy->is_confirmed |= may_be_replayed;
    copy->digest = digest;
    return !is_repeat;
}

bool down_sync_is_news(struct down_sync *sync, const struct incoming *message)
{
    if (!message->content.retain)
        return true;
    return sync->remote->version == MQTT_5 ? is_news_in_5(sync, message)
                                           : is_news_in_3_1_1(sync, message);
}

/* Without subscription identifiers, any message of a resumed session may be. */
bool down_sync_may_be_from_outage(const struct down_sync *sync, const struct incoming *message)
{
    return sync->remote->connack.session_present &&
           (sync->identifier == 0 || message->identifier != sync->identifier);
}

void down_sync_init(struct down_sync *sync, struct link *local, struct link *remote,
                    const struct topics *topics)
{
    *sync = (struct down_sync){
        .local = local,
        .remote = remote,
        .topics = topics,
        .scan = {.broker = remote->broker,
                 .filters = topics->down,
                 .visitor = {.message = note_copy, .context = sync}},
        .replay = {.remote = remote, .done = replay_ended},
    };
    retained_index_init(&sync->copies);
}

void down_sync_stop(struct down_sync *sync)
{
    event_loop_cancel(sync->remote->loop, &sync->timer);
    replay_wait_cancel(&sync->replay);
    down_sync_free(sync);
}

void down_sync_free(struct down_sync *sync)
{
    sync->is_comparing = false;
    retained_scan_reset(&sync->scan);
    retained_index_clear(&sync->copies);
}
