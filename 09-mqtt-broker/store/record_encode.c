/* From a record to its bytes. The loops run this while they hold the store's lock, so it only
 * copies. The checksums are added later, on the store's thread.
 *
 * The buffer is first given room for the longest that the record could be. Each put function then
 * writes at a cursor without a check, and returns the cursor for the next. */
#include "store/record.h"

#include "reactor/memory.h"
#include "store/checksum.h"

enum {
    LONGEST_NUMBER_BYTES = 10,
    LONGEST_IDENTIFIER_BYTES = 5,
    MOST_NUMBERS = 17, /* in a record, apart from its entries; a publish has that many */
    NUMBERS_IN_AN_ENTRY = 4,
};

/* Each byte carries seven bits, lowest first, as in MQTT's Remaining Length. */
static uint8_t *put_number(uint8_t *cursor, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *cursor++ = (uint8_t)(number | 0x80);
    *cursor++ = (uint8_t)number;
    return cursor;
}

static uint8_t *put_bytes(uint8_t *cursor, struct span bytes)
{
    cursor = put_number(cursor, bytes.length);
    span_copy(&cursor, bytes);
    return cursor;
}

static unsigned flags_of(uint8_t qos, bool retain)
{
    return qos | (retain ? RECORD_RETAIN_BIT : 0U);
}

static uint8_t *put_message(uint8_t *cursor, const struct message_content *message)
{
    cursor = put_number(cursor, flags_of(message->qos, message->retain));
    cursor = put_number(cursor, message->expires_at);
    cursor = put_bytes(cursor, message->topic);
    cursor = put_bytes(cursor, message->properties);
    return put_bytes(cursor, message->payload);
}

static uint8_t *put_queue(uint8_t *cursor, const struct store_queue *queue)
{
    cursor = put_number(cursor, queue->is_group);
    cursor = put_number(cursor, queue->expiry_seconds);
    cursor = put_number(cursor, queue->offline_since);
    cursor = put_bytes(cursor, queue->name);
    return put_bytes(cursor, queue->user);
}

static uint8_t *put_subscription(uint8_t *cursor, const struct store_subscription *subscription)
{
    cursor = put_bytes(cursor, subscription->filter);
    cursor = put_number(cursor, subscription->options);
    return put_number(cursor, subscription->identifier);
}

static uint8_t *put_extras(uint8_t *cursor, const struct store_publish *publish)
{
    cursor = put_number(cursor, publish->inbound_key);
    cursor = put_number(cursor, publish->inbound_id);
    cursor = put_number(cursor, publish->delay_id);
    cursor = put_number(cursor, publish->due_at);
    cursor = put_number(cursor, publish->ends_delay_id);
    cursor = put_number(cursor, publish->ends_will_key);
    cursor = put_number(cursor, publish->moved_key);
    return put_number(cursor, publish->moved_number);
}

static uint8_t *put_entries(uint8_t *cursor, const struct store_publish *publish)
{
    cursor = put_number(cursor, publish->entry_count);
    for (size_t i = 0; i < publish->entry_count; i++) {
        const struct store_entry *entry = &publish->entries[i];
        cursor = put_number(cursor, entry->key);
        cursor = put_number(cursor, entry->number);
        cursor = put_number(cursor, flags_of(entry->qos, entry->retain) |
                                        (entry->marks_sent ? RECORD_SENT_BIT : 0U));
        cursor = put_number(cursor, entry->identifier_count);
        for (uint32_t j = 0; j < entry->identifier_count; j++)
            cursor = put_number(cursor, entry->identifiers[j]);
    }
    return cursor;
}

static uint8_t *put_details(uint8_t *cursor, const struct record *record)
{
    switch (record->type) {
    case RECORD_QUEUE:
        return put_queue(cursor, record->queue);
    case RECORD_SUBSCRIBE:
    case RECORD_UNSUBSCRIBE:
        return put_subscription(cursor, record->subscription);
    case RECORD_PUBLISH:
    case RECORD_ENQUEUE:
    case RECORD_REPUBLISH:
        if (record->type != RECORD_REPUBLISH)
            cursor = put_message(cursor, &record->publish->message);
        if (record->type != RECORD_ENQUEUE)
            cursor = put_extras(cursor, record->publish);
        return put_entries(cursor, record->publish);
    case RECORD_REMOVE_RUN:
        return put_number(cursor, record->run_length);
    case RECORD_RETAIN:
    case RECORD_WILL:
        return put_message(cursor, record->message);
    default:
        return cursor;
    }
}

static size_t most_bytes_of_entries(const struct store_publish *publish)
{
    size_t bytes = publish->entry_count * NUMBERS_IN_AN_ENTRY * LONGEST_NUMBER_BYTES;
    for (size_t i = 0; i < publish->entry_count; i++)
        bytes += (size_t)publish->entries[i].identifier_count * LONGEST_IDENTIFIER_BYTES;
    return bytes;
}

/* The most that the record's strings and entries can take. */
static size_t most_variable_bytes(const struct record *record)
{
    switch (record->type) {
    case RECORD_QUEUE:
        return record->queue->name.length + record->queue->user.length;
    case RECORD_SUBSCRIBE:
    case RECORD_UNSUBSCRIBE:
        return record->subscription->filter.length;
    case RECORD_PUBLISH:
    case RECORD_ENQUEUE:
        return record_message_size(&record->publish->message) +
               most_bytes_of_entries(record->publish);
    case RECORD_REPUBLISH:
        return most_bytes_of_entries(record->publish);
    case RECORD_RETAIN:
    case RECORD_WILL:
        return record_message_size(record->message);
    default:
        return 0;
    }
}

void record_encode(struct record_buffer *buffer, const struct record *record)
{
    const size_t most =
        RECORD_HEAD_BYTES + MOST_NUMBERS * LONGEST_NUMBER_BYTES + most_variable_bytes(record);
    if (buffer->capacity - buffer->length < most) {
        buffer->capacity = 2 * buffer->capacity + most;
        buffer->data = reactor_realloc(buffer->data, buffer->capacity);
    }

    uint8_t *head = buffer->data + buffer->length;
    uint8_t *cursor = put_number(head + RECORD_HEAD_BYTES, record->type);
    cursor = put_number(cursor, record->key);
    cursor = put_number(cursor, record->number);
    cursor = put_details(cursor, record);
    little_store32(head, (uint32_t)(cursor - head - RECORD_HEAD_BYTES));
    buffer->length += (size_t)(cursor - head);
}

struct record record_for_clock(struct clock_mark mark)
{
    return (struct record){.type = RECORD_CLOCK, .key = mark.steady_ms, .number = mark.date_ms};
}

struct record record_for_queue(const struct store_queue *queue)
{
    return (struct record){RECORD_QUEUE, queue->key, queue->last_seen, .queue = queue};
}

struct record record_for_publish(const struct store_publish *publish, uint64_t distance)
{
    if (distance != 0)
        return (struct record){RECORD_REPUBLISH, record_message_size(&publish->message), distance,
                               .publish = publish};
    const bool has_extras = publish->inbound_key != 0 || publish->delay_id != 0 ||
                            publish->ends_delay_id != 0 || publish->ends_will_key != 0 ||
                            publish->moved_key != 0;
    return (struct record){.type = has_extras ? RECORD_PUBLISH : RECORD_ENQUEUE,
                           .publish = publish};
}
