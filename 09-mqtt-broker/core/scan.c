/* Describes the core's state a few rows at a time (include/broker_scan.h). */
#include "include/broker_scan.h"

#include "codec/topic.h"
#include "core/client/connection.h"
#include "core/routing/delayed.h"
#include "core/session/backpressure.h"
#include "core/session/drops.h"
#include "core/session/session_lifecycle.h"
#include "core/session/shared_group.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "reactor/memory.h"

/* Visits one bucket of the table as it was when the scan began. When a table of N buckets doubles,
 * the rows of bucket B end up in B and B + N. So visiting both still meets each row once. */
static bool step_table(const struct table *table, struct scan_cursor *cursor,
                       void (*visit)(struct table_link *link, const struct scan_visitor *visitor),
                       const struct scan_visitor *visitor)
{
    if (cursor->bucket_count == 0)
        cursor->bucket_count = table->bucket_count;
    for (size_t i = cursor->position; i < table->bucket_count; i += cursor->bucket_count) {
        for (struct table_link *link = table->buckets[i]; link != NULL; link = link->next)
            visit(link, visitor);
    }
    return ++cursor->position < cursor->bucket_count;
}

static void visit_client(struct table_link *link, const struct scan_visitor *visitor)
{
    const struct session *session = CONTAINER_OF(link, struct session, link);
    const struct connection *connection = session->connection;
    const struct outbox *outbox = &session->outbox;
    const struct client_info client = {
        .client_id = session_client_id(session),
        .user = session->user,
        .channel = connection != NULL ? connection_channel(connection) : NULL,
        .version = connection != NULL ? connection->version : MQTT_UNKNOWN,
        .loop_index = session->worker->index,
        .is_stored = persist_is_stored(session->worker, session->key),
        .is_full = backpressure_is_full(session),
        .is_stalled = backpressure_is_stalled(session),
        .subscription_count = session->subscription_count,
        .in_flight = outbox->in_flight,
        .queued = outbox->in_flight + (outbox->queue.end - outbox->next),
        .queued_bytes = queue_bytes(&outbox->queue),
        .dropped = drops_count(session),
        .offline_ms = session_offline_ms(session),
    };
    visitor->client(visitor->context, &client);
}

static void visit_subscription(struct table_link *link, const struct scan_visitor *visitor)
{
    const struct subscription *subscription = CONTAINER_OF(link, struct subscription, link);
    const struct session *session = subscription->session;
    struct text filter = {0};
    topic_tree_append_path(&session->worker->subscriptions.tree, subscription->node, &filter);
    const struct subscription_info info = {
        .filter = text_span(&filter),
        .client_id = session_client_id(session),
        .qos = subscription->options & SUBSCRIBE_QOS,
        .is_online = session->connection != NULL,
    };
    visitor->subscription(visitor->context, &info);
    text_free(&filter);
}

static void visit_group(struct table_link *link, const struct scan_visitor *visitor)
{
    const struct shared_group *group = CONTAINER_OF(link, struct shared_group, link);
    const struct queue *queue = &group->queue;
    const struct shared_group_info info = {
        .name = group->name,
        .member_count = group->member_count,
        .waiting = group->message_count - group->lease_count,
        .in_flight = group->lease_count,
        .dropped = group->drop_count,
        .queued_bytes = queue_bytes(queue),
        .is_full = group->is_full,
    };
    visitor->shared_group(visitor->context, &info);
}

/* `filter` is empty for the whole list. */
static bool step_retained(struct retained *retained, struct span filter, struct scan_cursor *cursor,
                          const struct scan_visitor *visitor)
{
    struct retained_slice slice;
    if (cursor->search == NULL)
        cursor->search =
            filter.length > 0 ? retained_search_begin(filter) : retained_search_begin_all();
    retained_search_next(retained, cursor->search, &slice);
    for (size_t i = 0; i < slice.count; i++) {
        struct message *message = slice.messages[i];
        if (!clock_has_passed(message->expires_at) &&
            (filter.length > 0 || !topic_is_system(message->topic)))
            visitor->message(visitor->context,
                             &(struct message_info){.content = message_content_of(message)});
        message_release(message);
    }
    return !slice.is_last;
}

static bool step_delayed(const struct delay_heap *heap, struct scan_cursor *cursor,
                         const struct scan_visitor *visitor)
{
    if (cursor->position >= heap->count)
        return false;
    const struct delayed_message delayed = heap->items[cursor->position++];
    const struct message_info info = {
        .content = message_content_of(delayed.message),
        .id = delayed.id,
        .due_at = delayed.due_at,
        .due_in_ms = clock_ms_until(delayed.due_at),
    };
    visitor->message(visitor->context, &info);
    return true;
}

static bool step_drops(const struct drop_history *history, struct scan_cursor *cursor,
                       const struct scan_visitor *visitor)
{
    if (cursor->position >= history->count)
        return false;
    const struct drop_entry *entry = &history->entries[cursor->position++];
    const struct drop_info info = {
        .name = {entry->name, entry->name_length},
        .count = entry->count,
        .ms_ago = clock_now_ms() - entry->last_at,
        .cause = entry->cause,
    };
    visitor->drop(visitor->context, &info);
    return true;
}

bool broker_scan_step(struct broker *broker, size_t loop_index, enum scan_subject subject,
                      struct scan_cursor *cursor, const struct scan_visitor *visitor)
{
    if (subject == SCAN_RETAINED)
        return step_retained(&broker->retained, (struct span){0}, cursor, visitor);
    const struct worker *worker = &broker->workers[loop_index];
    worker_assert_owner(worker);
    if (subject == SCAN_CLIENTS)
        return step_table(&worker->sessions, cursor, visit_client, visitor);
    if (subject == SCAN_SUBSCRIPTIONS)
        return step_table(&worker->subscriptions.by_session, cursor, visit_subscription, visitor);
    if (subject == SCAN_SHARED_GROUPS)
        return step_table(&worker->groups, cursor, visit_group, visitor);
    if (subject == SCAN_DROPS)
        return step_drops(&worker->drop_history, cursor, visitor);
    return step_delayed(&worker->delayed->heap, cursor, visitor);
}

bool broker_scan_retained(struct broker *broker, struct span filter, struct scan_cursor *cursor,
                          const struct scan_visitor *visitor)
{
    return step_retained(&broker->retained, filter, cursor, visitor);
}

void broker_scan_end(struct broker *broker, struct scan_cursor *cursor)
{
    if (cursor->search != NULL)
        retained_search_end(&broker->retained, cursor->search);
    *cursor = (struct scan_cursor){0};
}
