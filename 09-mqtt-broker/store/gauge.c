/* A sampled record is live while something has a claim on it: an entry, a subscription, a retained
 * topic. The rules for what ends a claim are those of ledger.c. A claim is known by a hash alone,
 * since a rare collision only blurs an estimate. */
#include "store/gauge.h"

#include "base/hash.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    SAMPLE_EVERY_BYTES = 8192,
    ENTRY_BYTES = 8,    /* about what one entry adds to a record */
    INBOUND_BYTES = 32, /* about what an inbound id takes in a snapshot */
};

/* Keeps apart the claims that have the same number or name. */
enum claim_kind {
    CLAIM_QUEUE = 1,
    CLAIM_SUBSCRIPTION,
    CLAIM_ENTRY,
    CLAIM_INBOUND,
    CLAIM_RETAINED,
    CLAIM_DELAYED,
    CLAIM_WILL,
};

struct sample {
    uint64_t bytes;
    size_t claim_count;
};

struct claim {
    struct item item;
    struct sample *sample; /* shared with the record's other claims; may be NULL */
    uint64_t own_bytes;
};

struct gauged_queue {
    struct item item;
    struct item_set claims;
};

/* The record that is being counted. */
struct counting {
    struct gauge *gauge;
    double scale; /* how many like it the record stands for; 0 if it was passed over */
    uint64_t shared_bytes;
    struct sample *sample; /* made by its first claim */
};

static struct item_id numbered(enum claim_kind kind, uint64_t number)
{
    return item_number(hash_number(kind, number));
}

static struct item_id named(enum claim_kind kind, struct span name)
{
    return item_number(hash_bytes(kind, name));
}

/* A queue's claims, or NULL if there is no such queue. */
static struct item_set *claims_of(const struct gauge *gauge, uint64_t key)
{
    struct item *item = item_set_find(&gauge->queues, item_number(key));
    return item != NULL ? &((struct gauged_queue *)item)->claims : NULL;
}

static void let_go(struct gauge *gauge, const struct claim *claim)
{
    gauge->live_bytes -= claim->own_bytes;
    if (claim->sample == NULL || --claim->sample->claim_count > 0)
        return;
    gauge->live_bytes -= claim->sample->bytes;
    free(claim->sample);
}

static void end_claim(struct gauge *gauge, struct item_set *claims, struct item_id id)
{
    const struct item *item = claims != NULL ? item_set_find(claims, id) : NULL;
    if (item == NULL)
        return;
    let_go(gauge, (const struct claim *)item);
    item_set_drop(claims, id);
}

static void end_claims(struct gauge *gauge, struct item_set *claims)
{
    for (struct item *item = NULL; (item = item_set_next(claims, item)) != NULL;)
        let_go(gauge, (struct claim *)item);
    item_set_free(claims);
}

/* Returns the new claim, or NULL if it is not one to follow. */
static struct claim *add_claim(const struct counting *counting, struct item_set *claims,
                               struct item_id id, uint64_t own_bytes)
{
    if (counting->scale == 0 || claims == NULL || item_set_find(claims, id) != NULL)
        return NULL;
    struct claim *claim = (struct claim *)item_set_put(claims, id, sizeof *claim);
    claim->own_bytes = (uint64_t)((double)own_bytes * counting->scale);
    counting->gauge->live_bytes += claim->own_bytes;
    return claim;
}

static void replace_claim(const struct counting *counting, struct item_set *claims,
                          struct item_id id, uint64_t own_bytes)
{
    end_claim(counting->gauge, claims, id);
    add_claim(counting, claims, id, own_bytes);
}

/* A message counts once, for as long as any of its claims lasts. */
static void share_message(struct counting *counting, struct claim *claim)
{
    if (claim == NULL)
        return;
    if (counting->sample == NULL) {
        counting->sample = reactor_alloc_zeroed(sizeof *counting->sample);
        counting->sample->bytes = (uint64_t)((double)counting->shared_bytes * counting->scale);
        counting->gauge->live_bytes += counting->sample->bytes;
    }
    claim->sample = counting->sample;
    claim->sample->claim_count++;
}

static void count_publish(struct counting *counting, const struct store_publish *publish)
{
    struct gauge *gauge = counting->gauge;
    if (publish->ends_delay_id != 0)
        end_claim(gauge, &gauge->claims, numbered(CLAIM_DELAYED, publish->ends_delay_id));
    if (publish->ends_will_key != 0)
        end_claim(gauge, &gauge->claims, numbered(CLAIM_WILL, publish->ends_will_key));
    if (publish->moved_key != 0)
        end_claim(gauge, claims_of(gauge, publish->moved_key),
                  numbered(CLAIM_ENTRY, publish->moved_number));
    if (counting->scale == 0)
        return;

    const struct message_content *message = &publish->message;
    counting->shared_bytes = 2 * (size_t)RECORD_HEAD_BYTES + message->topic.length +
                             message->properties.length + message->payload.length;
    for (size_t i = 0; i < publish->entry_count; i++) {
        const struct store_entry *entry = &publish->entries[i];
        share_message(counting, add_claim(counting, claims_of(gauge, entry->key),
                                          numbered(CLAIM_ENTRY, entry->number),
                                          ENTRY_BYTES + 2 * (uint64_t)entry->identifier_count));
    }
    if (publish->delay_id != 0)
        share_message(counting, add_claim(counting, &gauge->claims,
                                          numbered(CLAIM_DELAYED, publish->delay_id), ENTRY_BYTES));
    if (publish->inbound_key != 0)
        add_claim(counting, claims_of(gauge, publish->inbound_key),
                  numbered(CLAIM_INBOUND, publish->inbound_id), INBOUND_BYTES);
}

static struct item_set *add_queue(struct gauge *gauge, uint64_t key)
{
    struct gauged_queue *queue =
        (struct gauged_queue *)item_set_put(&gauge->queues, item_number(key), sizeof *queue);
    item_set_init(&queue->claims);
    return &queue->claims;
}

static void count_for_queue(const struct counting *counting, const struct record *record,
                            size_t size)
{
    struct gauge *gauge = counting->gauge;
    struct item_set *claims = claims_of(gauge, record->key);
    if (claims == NULL && record->type == RECORD_QUEUE)
        claims = add_queue(gauge, record->key);
    if (claims == NULL)
        return;

    switch (record->type) {
    case RECORD_QUEUE:
        replace_claim(counting, claims, numbered(CLAIM_QUEUE, 0), size);
        break;
    case RECORD_END_QUEUE:
        end_claims(gauge, claims);
        item_set_drop(&gauge->queues, item_number(record->key));
        break;
    case RECORD_SUBSCRIBE:
        replace_claim(counting, claims, named(CLAIM_SUBSCRIPTION, record->subscription->filter),
                      size);
        break;
    case RECORD_UNSUBSCRIBE:
        end_claim(gauge, claims, named(CLAIM_SUBSCRIPTION, record->subscription->filter));
        break;
    case RECORD_REMOVE:
        end_claim(gauge, claims, numbered(CLAIM_ENTRY, record->number));
        break;
    case RECORD_RELEASE:
        end_claim(gauge, claims, numbered(CLAIM_INBOUND, record->number));
        break;
    default:
        break;
    }
}

/* A record's chance is in proportion to its size, so no large one is missed. */
static double draw_scale(struct gauge *gauge, size_t size)
{
    if (size >= SAMPLE_EVERY_BYTES)
        return 1;
    gauge->records++;
    const uint64_t draw = hash_number(0, hash_number(0, gauge->records)) % SAMPLE_EVERY_BYTES;
    return draw < size ? SAMPLE_EVERY_BYTES / (double)size : 0;
}

void gauge_count(struct gauge *gauge, const struct record *record, size_t size)
{
    struct counting counting = {.gauge = gauge, .scale = draw_scale(gauge, size)};
    gauge->total_bytes += size;
    switch (record->type) {
    case RECORD_PUBLISH:
        count_publish(&counting, record->publish);
        break;
    case RECORD_RETAIN:
        if (record->message->payload.length == 0)
            counting.scale = 0;
        replace_claim(&counting, &gauge->claims, named(CLAIM_RETAINED, record->message->topic),
                      size);
        break;
    case RECORD_WILL:
        replace_claim(&counting, &gauge->claims, numbered(CLAIM_WILL, record->key), size);
        break;
    case RECORD_END_WILL:
        end_claim(gauge, &gauge->claims, numbered(CLAIM_WILL, record->key));
        break;
    default:
        count_for_queue(&counting, record, size);
    }
}

void gauge_init(struct gauge *gauge)
{
    *gauge = (struct gauge){0};
    item_set_init(&gauge->queues);
    item_set_init(&gauge->claims);
}

void gauge_free(struct gauge *gauge)
{
    for (struct item *item = NULL; (item = item_set_next(&gauge->queues, item)) != NULL;)
        end_claims(gauge, &((struct gauged_queue *)item)->claims);
    item_set_free(&gauge->queues);
    end_claims(gauge, &gauge->claims);
}
