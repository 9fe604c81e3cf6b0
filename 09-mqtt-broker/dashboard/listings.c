/* Each offer_ function asks three things, the cheapest first: whether the search finds the row,
 * whether the row belongs on the page, and only then what it says. */
#include "dashboard/listings.h"

#include "base/text_file.h"
#include "base/time_units.h"
#include "codec/topic.h"

#include <inttypes.h>

static void write_text(const struct selection *selection, struct text *json, const char *before,
                       struct span text)
{
    text_append(json, span_of(before));
    selection_append_text(selection, json, text);
}

static const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

static struct span address_of(const struct client_info *client, char address[CHANNEL_ADDRESS_SIZE])
{
    address[0] = '\0';
    if (client->channel != NULL)
        channel_peer(client->channel, address);
    return span_of(address);
}

static void offer_client(void *context, const struct client_info *client)
{
    struct selection *selection = context;
    const struct query *query = &selection->query;
    char address[CHANNEL_ADDRESS_SIZE];
    if (!query_finds(query, client->client_id) && !query_finds(query, client->user) &&
        !query_finds(query, address_of(client, address)))
        return;

    struct row_order order = {.name = client->client_id};
    if (query->sort != SORT_DEFAULT)
        order.major = UINT64_MAX - (query->sort == SORT_QUEUED ? client->queued : client->dropped);
    struct text *json = selection_offer(selection, order);
    if (json == NULL)
        return;

    write_text(selection, json, "{\"client\":", client->client_id);
    write_text(selection, json, ",\"user\":", client->user);
    write_text(selection, json, ",\"address\":", address_of(client, address));
    text_printf(json,
                ",\"online\":%s,\"protocol\":\"%s\",\"loop\":\"worker-%zu\",\"stored\":%s,"
                "\"subscriptions\":%" PRIu32 ",\"queued\":%" PRIu64 ",\"in_flight\":%" PRIu32
                ",\"queued_bytes\":%" PRIu64 ",\"dropped\":%" PRIu64,
                json_bool(client->channel != NULL), mqtt_version_name(client->version),
                client->loop_index + 1, json_bool(client->is_stored), client->subscription_count,
                client->queued, client->in_flight, client->queued_bytes, client->dropped);
    text_printf(json, ",\"full\":%s,\"stalled\":%s", json_bool(client->is_full),
                json_bool(client->is_stalled));
    if (client->channel == NULL)
        text_printf(json, ",\"offline_seconds\":%" PRIu64 "}", client->offline_ms / MS_PER_SECOND);
    else
        text_printf(json, ",\"offline_seconds\":null}");
}

static void offer_subscription(void *context, const struct subscription_info *subscription)
{
    struct selection *selection = context;
    const struct row_key *owner = &selection->query.owner;
    if (owner->length > 0 &&
        !row_has_key((struct row_order){.name = subscription->client_id}, owner))
        return;
    if (!query_finds(&selection->query, subscription->filter) &&
        !query_finds(&selection->query, subscription->client_id))
        return;
    struct text *json =
        selection_offer(selection, (struct row_order){.name = subscription->filter,
                                                      .second_name = subscription->client_id});
    if (json == NULL)
        return;
    write_text(selection, json, "{\"filter\":", subscription->filter);
    write_text(selection, json, ",\"client\":", subscription->client_id);
    text_printf(json, ",\"qos\":%d,\"online\":%s}", subscription->qos,
                json_bool(subscription->is_online));
}

static void offer_group(void *context, const struct shared_group_info *group)
{
    struct selection *selection = context;
    if (!query_finds(&selection->query, group->name))
        return;
    struct text *json = selection_offer(selection, (struct row_order){.name = group->name});
    if (json == NULL)
        return;
    write_text(selection, json, "{\"name\":", group->name);
    text_printf(json,
                ",\"members\":%" PRIu32 ",\"waiting\":%" PRIu64 ",\"queued_bytes\":%" PRIu64
                ",\"full\":%s,\"in_flight\":%" PRIu64 ",\"dropped\":%" PRIu64 "}",
                group->member_count, group->waiting, group->queued_bytes, json_bool(group->is_full),
                group->in_flight, group->dropped);
}

/* Retained messages are listed by topic, and delayed ones in the order in which they fall due. */
static void offer_message(void *context, const struct message_info *info)
{
    struct selection *selection = context;
    const struct message_content *message = &info->content;
    const bool is_delayed = info->due_at != 0;
    if (!query_finds(&selection->query, message->topic))
        return;
    struct text *json = selection_offer(
        selection, is_delayed ? (struct row_order){.major = info->due_at, .minor = info->id}
                              : (struct row_order){.name = message->topic});
    if (json == NULL)
        return;
    write_text(selection, json, "{\"topic\":", message->topic);
    if (topic_check_text(selection_text_front(selection, message->payload)) == NULL)
        write_text(selection, json, ",\"payload\":", message->payload);
    else
        text_printf(json, ",\"payload\":null");
    text_printf(json, ",\"payload_bytes\":%zu,\"qos\":%d", message->payload.length, message->qos);
    if (is_delayed)
        text_printf(json, ",\"due_in_seconds\":%.3f", (double)info->due_in_ms / MS_PER_SECOND);
    text_printf(json, "}");
}

/* The greatest losses come first. */
static void offer_drop(void *context, const struct drop_info *drop)
{
    struct selection *selection = context;
    if (!query_finds(&selection->query, drop->name))
        return;
    struct text *json = selection_offer(
        selection, (struct row_order){.major = UINT64_MAX - drop->count, .name = drop->name});
    if (json == NULL)
        return;
    write_text(selection, json, "{\"name\":", drop->name);
    write_text(selection, json, ",\"cause\":", span_of(drop->cause));
    text_printf(json, ",\"dropped\":%" PRIu64 ",\"seconds_ago\":%" PRIu64 "}", drop->count,
                drop->ms_ago / MS_PER_SECOND);
}

bool listing_step(const struct listing *listing, struct broker *broker, size_t loop_index,
                  struct scan_cursor *cursor, struct selection *selection)
{
    const struct scan_visitor visitor = {
        .client = offer_client,
        .subscription = offer_subscription,
        .shared_group = offer_group,
        .message = offer_message,
        .drop = offer_drop,
        .context = selection,
    };
    return broker_scan_step(broker, loop_index, listing->subject, cursor, &visitor);
}

const struct listing *listing_find(struct span path)
{
    static const struct listing listings[] = {
        {.path = "/api/clients", .subject = SCAN_CLIENTS, .takes_sort = true},
        {.path = "/api/subscriptions", .subject = SCAN_SUBSCRIPTIONS},
        {.path = "/api/queues", .subject = SCAN_SHARED_GROUPS},
        {.path = "/api/retained", .subject = SCAN_RETAINED},
        {.path = "/api/delayed", .subject = SCAN_DELAYED},
        {.path = "/api/drops", .subject = SCAN_DROPS},
    };
    for (size_t i = 0; i < sizeof listings / sizeof listings[0]; i++) {
        if (text_is(path, listings[i].path))
            return &listings[i];
    }
    return NULL;
}
