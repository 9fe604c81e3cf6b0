/* Each offer_ function asks three things in rising order of cost: whether the search finds the row,
 * whether it belongs on the page, and only then what it says. */
#include "dashboard/listings.h"

#include "base/text_file.h"
#include "base/wall_clock.h"
#include "codec/topic.h"
#include "core/client/connection.h"
#include "core/session/drops.h"
#include "core/session/shared_group.h"
#include "reactor/memory.h"

#include <inttypes.h>

/* Walks one bucket of the table as it was at first. Doubling a table splits bucket B of N into B
 * and B + N, so this still meets each row once if the table has grown between two slices. */
static bool step_table(const struct table *table, struct walk *walk, struct selection *selection,
                       void (*offer)(struct table_link *link, struct selection *selection))
{
    if (walk->bucket_count == 0)
        walk->bucket_count = table->bucket_count;
    for (size_t i = walk->position; i < table->bucket_count; i += walk->bucket_count) {
        for (struct table_link *link = table->buckets[i]; link != NULL; link = link->next)
            offer(link, selection);
    }
    return ++walk->position < walk->bucket_count;
}

static void write_text(struct text *json, const char *before, struct span text)
{
    text_append(json, span_of(before));
    row_append_text(json, text);
}

static const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

static struct span address_of(const struct session *session, char address[CHANNEL_ADDRESS_SIZE])
{
    address[0] = '\0';
    if (session->connection != NULL)
        channel_peer(connection_channel(session->connection), address);
    return span_of(address);
}

static const char *protocol_of(const struct session *session)
{
    static const char *const names[] = {
        [MQTT_UNKNOWN] = "", [MQTT_3_1] = "3.1", [MQTT_3_1_1] = "3.1.1", [MQTT_5] = "5.0"};
    return names[session->connection != NULL ? session->connection->version : MQTT_UNKNOWN];
}

static void offer_client(struct table_link *link, struct selection *selection)
{
    const struct session *session = CONTAINER_OF(link, struct session, link);
    const struct query *query = &selection->query;
    char address[CHANNEL_ADDRESS_SIZE];
    if (!query_finds(query, session_client_id(session)) && !query_finds(query, session->user) &&
        !query_finds(query, address_of(session, address)))
        return;

    const struct outbox *outbox = &session->outbox;
    const uint64_t queued = outbox->in_flight + (outbox->queue.end - outbox->next);
    const uint64_t dropped = drops_count(session);
    struct row_order order = {.name = session_client_id(session)};
    if (query->sort != SORT_DEFAULT)
        order.major = UINT64_MAX - (query->sort == SORT_QUEUED ? queued : dropped);
    struct text *json = selection_offer(selection, order);
    if (json == NULL)
        return;

    write_text(json, "{\"client\":", session_client_id(session));
    write_text(json, ",\"user\":", session->user);
    write_text(json, ",\"address\":", address_of(session, address));
    text_printf(json,
                ",\"online\":%s,\"protocol\":\"%s\",\"loop\":\"worker-%zu\",\"stored\":%s,"
                "\"subscriptions\":%" PRIu32 ",\"queued\":%" PRIu64 ",\"in_flight\":%" PRIu32
                ",\"queued_bytes\":%" PRIu64 ",\"dropped\":%" PRIu64 "}",
                json_bool(session->connection != NULL), protocol_of(session),
                session->worker->index + 1, json_bool(worker_stores(session->worker, session->key)),
                session->subscription_count, queued, outbox->in_flight, queue_bytes(&outbox->queue),
                dropped);
}

static void offer_subscription(struct table_link *link, struct selection *selection)
{
    const struct subscription *subscription = CONTAINER_OF(link, struct subscription, link);
    const struct session *session = subscription->session;
    struct text filter = {0};
    topic_tree_append_path(&session->worker->subscriptions.tree, subscription->node, &filter);
    const struct row_order order = {.name = text_span(&filter),
                                    .second_name = session_client_id(session)};
    struct text *json = NULL;
    if (query_finds(&selection->query, order.name) ||
        query_finds(&selection->query, order.second_name))
        json = selection_offer(selection, order);
    if (json != NULL) {
        write_text(json, "{\"filter\":", order.name);
        write_text(json, ",\"client\":", order.second_name);
        text_printf(json, ",\"qos\":%d,\"online\":%s}", subscription->options & SUBSCRIBE_QOS,
                    json_bool(session->connection != NULL));
    }
    text_free(&filter);
}

static void offer_group(struct table_link *link, struct selection *selection)
{
    const struct group *group = CONTAINER_OF(link, struct group, link);
    if (!query_finds(&selection->query, group->name))
        return;
    struct text *json = selection_offer(selection, (struct row_order){.name = group->name});
    if (json == NULL)
        return;
    const struct queue *queue = &group->queue;
    const uint64_t waiting = queue->end - (group->next > queue->first ? group->next : queue->first);
    write_text(json, "{\"name\":", group->name);
    text_printf(json,
                ",\"members\":%" PRIu32 ",\"waiting\":%" PRIu64 ",\"queued_bytes\":%" PRIu64
                ",\"full\":%s}",
                group->member_count, waiting, queue_bytes(queue), json_bool(group->is_full));
}

/* Leaves the object open. Returns it, or NULL if the message is not on the page. */
static struct text *offer_message(const struct message *message, struct row_order order,
                                  struct selection *selection)
{
    if (!query_finds(&selection->query, message->topic))
        return NULL;
    struct text *json = selection_offer(selection, order);
    if (json == NULL)
        return NULL;
    write_text(json, "{\"topic\":", message->topic);
    if (topic_check_text(row_text_front(message->payload)) == NULL)
        write_text(json, ",\"payload\":", message->payload);
    else
        text_printf(json, ",\"payload\":null");
    text_printf(json, ",\"payload_bytes\":%zu,\"qos\":%d", message->payload.length, message->qos);
    return json;
}

static bool step_clients(struct worker *worker, struct walk *walk, struct selection *selection)
{
    return step_table(&worker->sessions, walk, selection, offer_client);
}

static bool step_subscriptions(struct worker *worker, struct walk *walk,
                               struct selection *selection)
{
    return step_table(&worker->subscriptions.by_session, walk, selection, offer_subscription);
}

static bool step_groups(struct worker *worker, struct walk *walk, struct selection *selection)
{
    return step_table(&worker->groups, walk, selection, offer_group);
}

static bool step_retained(struct worker *worker, struct walk *walk, struct selection *selection)
{
    struct retained_slice slice;
    if (walk->search == NULL)
        walk->search = retained_search_begin_all();
    retained_search_next(&worker->broker->retained, walk->search, &slice);
    for (size_t i = 0; i < slice.count; i++) {
        struct message *message = slice.messages[i];
        struct text *json = NULL;
        if (!topic_is_system(message->topic))
            json = offer_message(message, (struct row_order){.name = message->topic}, selection);
        if (json != NULL)
            text_printf(json, "}");
        message_release(message);
    }
    return !slice.is_last;
}

/* The heap may be rearranged between two slices, and a message missed; the next look has it. */
static bool step_delayed(struct worker *worker, struct walk *walk, struct selection *selection)
{
    if (walk->position >= worker->delayed.count)
        return false;
    const struct delayed_message held = worker->delayed.heap[walk->position++];
    struct text *json = offer_message(
        held.message, (struct row_order){.major = held.due_at, .minor = held.id}, selection);
    if (json != NULL)
        text_printf(json, ",\"due_in_seconds\":%.3f}",
                    (double)wall_clock_ms_until(held.due_at) / MS_PER_SECOND);
    return true;
}

const struct listing *listing_find(struct span path)
{
    static const struct listing listings[] = {
        {.path = "/api/clients", .step = step_clients, .is_per_worker = true, .takes_sort = true},
        {.path = "/api/subscriptions", .step = step_subscriptions, .is_per_worker = true},
        {.path = "/api/queues", .step = step_groups, .is_per_worker = true},
        {.path = "/api/retained", .step = step_retained},
        {.path = "/api/delayed", .step = step_delayed, .is_per_worker = true},
    };
    for (size_t i = 0; i < sizeof listings / sizeof listings[0]; i++) {
        if (text_is(path, listings[i].path))
            return &listings[i];
    }
    return NULL;
}

void walk_end(struct broker *broker, struct walk *walk)
{
    if (walk->search != NULL)
        retained_search_end(&broker->retained, walk->search);
    *walk = (struct walk){0};
}
