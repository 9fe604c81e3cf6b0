/* From bytes to a record. A checksum proves only that the bytes were written, not who wrote them,
 * so every length and count is checked against what is left. */
#include "store/record.h"

#include "reactor/memory.h"

#include <stdlib.h>

enum {
    SHORTEST_ENTRY_BYTES = 4,
    MESSAGE_FLAGS = RECORD_QOS_BITS | RECORD_RETAIN_BIT,
    HIGHEST_QOS = 2,
};

/* A function that cannot take its field returns zero and sets `broken`. So the callers need not
 * check each field, and record_decode looks at `broken` once, at the end. */
struct cursor {
    struct span rest;
    bool broken;
};

static uint64_t give_up(struct cursor *cursor)
{
    cursor->broken = true;
    return 0;
}

static uint64_t take_number(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->rest.length > 0; shift += 7) {
        const uint8_t byte = cursor->rest.data[0];
        cursor->rest = span_after(cursor->rest, 1);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return give_up(cursor);
}

static uint32_t take_at_most(struct cursor *cursor, uint32_t limit)
{
    const uint64_t number = take_number(cursor);
    return (uint32_t)(number <= limit ? number : give_up(cursor));
}

/* Takes the count of some things that follow. Each needs at least `least_bytes`, so a count that
 * cannot fit in the rest of the record is refused before anything is allocated for it. */
static size_t take_count(struct cursor *cursor, size_t least_bytes)
{
    const uint64_t count = take_number(cursor);
    return (size_t)(count <= cursor->rest.length / least_bytes ? count : give_up(cursor));
}

static struct span take_bytes(struct cursor *cursor)
{
    const size_t length = take_count(cursor, 1);
    const struct span bytes = {cursor->rest.data, length};
    cursor->rest = span_after(cursor->rest, length);
    return bytes;
}

static uint32_t take_flags(struct cursor *cursor, uint32_t allowed)
{
    const uint32_t flags = take_at_most(cursor, allowed);
    cursor->broken |= (flags & RECORD_QOS_BITS) > HIGHEST_QOS;
    return flags;
}

static void take_message(struct cursor *cursor, struct message_content *message)
{
    const uint32_t flags = take_flags(cursor, MESSAGE_FLAGS);
    message->qos = flags & RECORD_QOS_BITS;
    message->retain = flags & RECORD_RETAIN_BIT;
    message->expires_at = take_number(cursor);
    message->topic = take_bytes(cursor);
    message->properties = take_bytes(cursor);
    message->payload = take_bytes(cursor);
}

static void take_queue(struct cursor *cursor, const struct record *record,
                       struct store_queue *queue)
{
    queue->key = record->key;
    queue->last_seen = record->number;
    queue->is_group = take_at_most(cursor, 1);
    queue->expiry_seconds = take_at_most(cursor, UINT32_MAX);
    queue->offline_since = take_number(cursor);
    queue->name = take_bytes(cursor);
    queue->user = take_bytes(cursor);
}

static void take_subscription(struct cursor *cursor, struct store_subscription *subscription)
{
    subscription->filter = take_bytes(cursor);
    subscription->options = (uint8_t)take_at_most(cursor, UINT8_MAX);
    subscription->identifier = take_at_most(cursor, UINT32_MAX);
}

/* Puts the entry's identifiers at `identifiers`. */
static void take_entry(struct cursor *cursor, struct store_entry *entry, uint32_t *identifiers)
{
    entry->key = take_number(cursor);
    entry->number = take_number(cursor);
    const uint32_t flags = take_flags(cursor, MESSAGE_FLAGS | RECORD_SENT_BIT);
    entry->qos = flags & RECORD_QOS_BITS;
    entry->retain = flags & RECORD_RETAIN_BIT;
    entry->marks_sent = flags & RECORD_SENT_BIT;
    entry->identifier_count = (uint32_t)take_count(cursor, 1);
    entry->identifiers = identifiers;
    for (uint32_t i = 0; i < entry->identifier_count && !cursor->broken; i++)
        identifiers[i] = take_at_most(cursor, UINT32_MAX);
}

static void take_entries(struct cursor *cursor, struct record_decoder *decoder)
{
    const size_t count = take_count(cursor, SHORTEST_ENTRY_BYTES);
    if (count > decoder->entry_capacity) {
        decoder->entry_capacity = count;
        decoder->entries = reactor_realloc(decoder->entries, count * sizeof(struct store_entry));
    }
    /* An identifier takes at least a byte, so this is room for all that can follow. */
    const size_t most = cursor->rest.length;
    if (most > decoder->identifier_capacity) {
        decoder->identifier_capacity = most;
        decoder->identifiers = reactor_realloc(decoder->identifiers, most * sizeof(uint32_t));
    }

    size_t used = 0;
    for (size_t i = 0; i < count && !cursor->broken; i++) {
        take_entry(cursor, &decoder->entries[i], decoder->identifiers + used);
        used += decoder->entries[i].identifier_count;
    }
    decoder->publish.entries = decoder->entries;
    decoder->publish.entry_count = count;
}

static void take_extras(struct cursor *cursor, struct store_publish *publish)
{
    publish->inbound_key = take_number(cursor);
    publish->inbound_id = (uint16_t)take_at_most(cursor, UINT16_MAX);
    publish->delay_id = take_number(cursor);
    publish->due_at = take_number(cursor);
    publish->ends_delay_id = take_number(cursor);
    publish->ends_will_key = take_number(cursor);
    publish->moved_key = take_number(cursor);
    publish->moved_number = take_number(cursor);
}

static void take_details(struct cursor *cursor, struct record_decoder *decoder,
                         struct record *record)
{
    switch (record->type) {
    case RECORD_QUEUE:
        take_queue(cursor, record, &decoder->queue);
        record->queue = &decoder->queue;
        break;
    case RECORD_SUBSCRIBE:
    case RECORD_UNSUBSCRIBE:
        take_subscription(cursor, &decoder->subscription);
        record->subscription = &decoder->subscription;
        break;
    case RECORD_PUBLISH:
    case RECORD_ENQUEUE:
    case RECORD_REPUBLISH:
        decoder->publish = (struct store_publish){0};
        if (record->type != RECORD_REPUBLISH)
            take_message(cursor, &decoder->publish.message);
        if (record->type != RECORD_ENQUEUE)
            take_extras(cursor, &decoder->publish);
        take_entries(cursor, decoder);
        record->publish = &decoder->publish;
        break;
    case RECORD_REMOVE_RUN:
        record->run_length = take_at_most(cursor, STORE_LONGEST_RUN);
        break;
    case RECORD_RETAIN:
    case RECORD_WILL:
        take_message(cursor, &decoder->publish.message);
        record->message = &decoder->publish.message;
        break;
    default:
        break;
    }
}

const char *record_decode(struct record_decoder *decoder, struct span bytes, struct record *record)
{
    struct cursor cursor = {.rest = span_after(bytes, RECORD_HEAD_BYTES)};
    const uint64_t type = take_number(&cursor);
    if (type < RECORD_QUEUE || type > RECORD_ENQUEUE)
        return "a record is of an unknown type";

    *record = (struct record){.type = (enum record_type)type};
    record->key = take_number(&cursor);
    record->number = take_number(&cursor);
    take_details(&cursor, decoder, record);
    if (cursor.broken || cursor.rest.length > 0)
        return "a record's fields do not fit its type";
    return NULL;
}

/* Reads the three numbers that every body starts with, and returns a cursor at what follows. */
static struct cursor reopen(const uint8_t *head, struct record *record)
{
    struct cursor cursor = {
        .rest = span_after((struct span){head, record_size(head)}, RECORD_HEAD_BYTES)};
    record->type = (enum record_type)take_number(&cursor);
    record->key = take_number(&cursor);
    record->number = take_number(&cursor);
    return cursor;
}

struct message_content record_read_message(const uint8_t *head)
{
    struct record record;
    struct cursor cursor = reopen(head, &record);
    struct message_content message;
    take_message(&cursor, &message);
    return message;
}

struct store_queue record_read_queue(const uint8_t *head)
{
    struct record record;
    struct cursor cursor = reopen(head, &record);
    struct store_queue queue;
    take_queue(&cursor, &record, &queue);
    return queue;
}

struct store_subscription record_read_subscription(const uint8_t *head)
{
    struct record record;
    struct cursor cursor = reopen(head, &record);
    struct store_subscription subscription;
    take_subscription(&cursor, &subscription);
    return subscription;
}

void record_decoder_free(struct record_decoder *decoder)
{
    free(decoder->entries);
    free(decoder->identifiers);
}
