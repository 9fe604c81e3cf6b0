#include "bridge/up_sync.h"

#include "base/account.h"
#include "base/steady_clock.h"
#include "include/broker_stats.h"
#include "reactor/memory.h"

enum {
    WATCH_MS = 1000,
    MAX_POSTPONEMENTS = 60,
    /* Some servers hang up on a SUBSCRIBE that they do not allow. */
    MAX_AUDIT_ATTEMPTS = 3,
    ENTRIES_PER_TURN = 256,
    WAIT_FOR_ROOM_MS = 5,
};

static void watch(struct timer *timer);

static void run_after(struct up_sync *sync, void (*step)(struct timer *timer), uint64_t delay_ms)
{
    sync->timer.run = step;
    event_loop_schedule(sync->uplink->remote->loop, &sync->timer, delay_ms);
}

/* ---- A repair. It first gives each of our topics an entry, and then checks each entry. */

struct comparison {
    struct uplink *uplink;
    uint64_t remote_digest;
};

static void send_if_different(void *context, const struct message_content *ours)
{
    const struct comparison *comparison = context;
    if (retained_digest(ours->payload) != comparison->remote_digest)
        uplink_send_extra(comparison->uplink, ours);
}

static void check_entry(struct uplink *uplink, struct retained_entry *entry)
{
    struct comparison comparison = {uplink, entry->digest};
    if (retained_scan_topic(uplink->local.broker, entry->topic, send_if_different, &comparison))
        return;
    if (entry->digest == DIGEST_EMPTY)
        retained_index_remove(&uplink->retained, entry);
    else /* an empty retained message removes the one that the remote broker holds */
        uplink_send_extra(uplink, &(struct message_content){.topic = entry->topic, .retain = true});
}

static void check_entries(struct timer *timer)
{
    struct up_sync *sync = CONTAINER_OF(timer, struct up_sync, timer);
    struct uplink *uplink = sync->uplink;
    for (size_t i = 0; i < ENTRIES_PER_TURN && uplink_has_room_for_extra(uplink); i++) {
        struct retained_entry *entry = retained_index_rotate(&uplink->retained);
        if (entry == NULL || sync->entries_left == 0) {
            /* If it could not wait for the backlog, old values may follow ours. So do it again. */
            sync->needs_repair = sync->postponements >= MAX_POSTPONEMENTS;
            sync->postponements = 0;
            sync->trusts_queue = false;
            run_after(sync, watch, WATCH_MS);
            return;
        }
        sync->entries_left--;
        check_entry(uplink, entry);
    }
    run_after(sync, check_entries, uplink_has_room_for_extra(uplink) ? 0 : WAIT_FOR_ROOM_MS);
}

/* A QoS 0 message waits in the queue in memory only, so a restart may have lost it. */
static void add_entry(void *context, const struct message_info *message)
{
    struct up_sync *sync = context;
    struct retained_index *index = &sync->uplink->retained;
    const struct message_content *ours = &message->content;
    if (!topics_go_up(sync->uplink->topics, ours->topic) || retained_index_find(index, ours->topic))
        return;
    struct retained_entry *entry = retained_index_open(index, ours->topic);
    entry->digest =
        sync->trusts_queue && ours->qos > 0 ? retained_digest(ours->payload) : DIGEST_EMPTY;
    entry->expires_at = ours->expires_at;
}

static void add_entries(struct timer *timer)
{
    struct up_sync *sync = CONTAINER_OF(timer, struct up_sync, timer);
    if (retained_scan_step(&sync->scan)) {
        run_after(sync, add_entries, 0);
        return;
    }
    sync->entries_left = sync->uplink->retained.table.count;
    check_entries(timer);
}

/* ---- Between repairs */

/* An expired message is never cleared, so its entry would stay for ever. This looks at entries
 * faster than they are added. */
static void forget_expired(struct up_sync *sync)
{
    struct retained_index *index = &sync->uplink->retained;
    const size_t count = index->table.count;
    const size_t added = count > sync->entries_seen ? count - sync->entries_seen : 0;
    const uint64_t now = steady_clock_ms();
    for (size_t i = 0; i < count && i < ENTRIES_PER_TURN + 2 * added; i++) {
        struct retained_entry *entry = retained_index_rotate(index);
        if (entry->expires_at != 0 && now > entry->expires_at)
            retained_index_remove(index, entry);
    }
    sync->entries_seen = index->table.count;
}

/* A repair waits until the queue has no backlog. The queue may hold the very values that seem to be
 * missing, and older ones that must not arrive after them. */
static void watch(struct timer *timer)
{
    struct up_sync *sync = CONTAINER_OF(timer, struct up_sync, timer);
    struct uplink *uplink = sync->uplink;
    const uint64_t drops = broker_total(uplink->local.broker, COUNT_RETAINED_DROPPED_BY_GROUPS);
    const bool has_backlog = uplink->has_had_backlog || !uplink_has_room_for_extra(uplink);
    uplink->has_had_backlog = false;
    sync->needs_repair |= drops != sync->drops_seen || uplink->has_lost_change;
    uplink->has_lost_change = false;
    sync->drops_seen = drops;
    if (sync->needs_repair && (!has_backlog || ++sync->postponements >= MAX_POSTPONEMENTS)) {
        add_entries(timer);
        return;
    }
    forget_expired(sync);
    run_after(sync, watch, WATCH_MS);
}

/* ---- The audit */

/* Without Retain As Published, only the replayed messages have RETAIN. */
static struct client_subscription audit_subscription(const struct up_sync *sync)
{
    const struct topics *topics = sync->uplink->topics;
    return (struct client_subscription){topics->remote_head, topics->up, SUBSCRIBE_NO_LOCAL,
                                        UP_AUDIT_IDENTIFIER};
}

/* A stored queue does not prove that our messages went up. For example, --bridge-topic-prefix may
 * have changed since. The audit shows what is really there, so what it does not find is sent. */
void up_sync_audit_granted(struct up_sync *sync)
{
    sync->trusts_queue = false;
}

static bool has_our_mark(const struct uplink *uplink, struct span properties)
{
    return properties.length > 0 &&
           memmem(properties.data, properties.length, uplink->mark.data, uplink->mark.length);
}

void up_sync_audit_message(struct up_sync *sync, const struct message_content *message)
{
    struct uplink *uplink = sync->uplink;
    const struct span topic = topics_to_local(uplink->topics, message->topic);
    if (!message->retain || sync->has_audited)
        return;
    sync->audit.has_heard = true;
    if (!topics_go_up(uplink->topics, topic))
        return;
    /* The remote broker decides how many lost topics there are, so memory sets a limit. */
    const bool may_be_cleared = has_our_mark(uplink, message->properties) && !account_is_tight();
    if (!may_be_cleared && !retained_scan_topic(uplink->local.broker, topic, NULL, NULL))
        return;
    /* If the digest is known, we have sent something since, and that is newer than the replay. */
    struct retained_entry *entry = retained_index_open(&uplink->retained, topic);
    if (entry->digest == DIGEST_UNKNOWN) {
        entry->digest = retained_digest(message->payload);
        entry->expires_at = message->expires_at;
    }
}

static void end_audit(struct replay_wait *audit)
{
    struct up_sync *sync = CONTAINER_OF(audit, struct up_sync, audit);
    const struct client_subscription subscription = audit_subscription(sync);
    link_unsubscribe(sync->uplink->remote, &subscription);
    sync->has_audited = true;
    watch(&sync->timer);
}

/* ---- The remote link */

void up_sync_remote_connected(struct up_sync *sync)
{
    if (sync->uplink->remote->connack.session_present)
        return;
    uplink_doubt_retained(sync->uplink);
    sync->trusts_queue = false;
    sync->needs_repair = true;
}

/* Without identifiers, a message that matches a down filter too could not be told from its copy for
 * the audit, and would be forwarded twice. */
void up_sync_remote_ready(struct up_sync *sync)
{
    struct link *remote = sync->uplink->remote;
    const struct client_subscription subscription = audit_subscription(sync);
    if (subscription.filters.count == 0 || !remote->connack.keeps_retained)
        return;
    if (sync->has_audited || !remote->connack.has_identifiers) {
        run_after(sync, watch, WATCH_MS);
    } else if (sync->audit_attempts++ < MAX_AUDIT_ATTEMPTS) {
        sync->needs_repair = true;
        link_subscribe(remote, &subscription);
        replay_wait_start(&sync->audit);
    } else {
        end_audit(&sync->audit);
    }
}

/* A repair that is cut short leaves `needs_repair` set, and starts afresh on the
 * next connection. */
void up_sync_remote_lost(struct up_sync *sync)
{
    event_loop_cancel(sync->uplink->remote->loop, &sync->timer);
    replay_wait_cancel(&sync->audit);
    retained_scan_reset(&sync->scan);
}

void up_sync_init(struct up_sync *sync, struct uplink *uplink, bool has_kept_queues)
{
    *sync = (struct up_sync){
        .uplink = uplink,
        .scan = {.broker = uplink->local.broker,
                 .filters = uplink->topics->up,
                 .visitor = {.message = add_entry, .context = sync}},
        .audit = {.remote = uplink->remote, .done = end_audit},
        .trusts_queue = has_kept_queues,
        .needs_repair = true,
    };
}

void up_sync_free(struct up_sync *sync)
{
    retained_scan_reset(&sync->scan);
}
