/* From a record to its bytes. The loops run this while they hold the store's lock, so it only
 * copies: the checksums come later, on the store's thread. */
#include "store/record.h"

#include "reactor/memory.h"
#include "store/checksum.h"

enum {
    LONGEST_NUMBER_BYTES = 10,
};

/* Returns where the next `count` bytes may be put. */
static inline uint8_t *make_room(struct record_buffer *buffer, size_t count)
{
    if (buffer->capacity - buffer->length < count) {
        buffer->capacity = 2 * buffer->capacity + count;
        buffer->data = reactor_realloc(buffer->data, buffer->capacity);
    }
    return buffer->data + buffer->length;
}

/* Each byte carries seven bits, lowest first, as in MQTT's Remaining Length. */
static inline void put_number(struct record_buffer *buffer, uint64_t number)
{
    uint8_t *cursor = make_room(buffer, LONGEST_NUMBER_BYTES);
    for (; number >= 0x80; number >>= 7)
        *cursor++ = (uint8_t)(number | 0x80);
    *cursor++ = (uint8_t)number;
    buffer->length = (size_t)(cursor - buffer->data);
}

static void put_bytes(struct record_buffer *buffer, struct span bytes)
{
    put_number(buffer, bytes.length);
    uint8_t *cursor = make_room(buffer, bytes.length);
    buffer->length += span_copy(&cursor, bytes).length;
}

static unsigned flags_of(uint8_t qos, bool retain)
{
    return qos | (retain ? RECORD_RETAIN_BIT : 0U);
}

static void put_message(struct record_buffer *buffer, const struct message_content *message)
{
    put_number(buffer, flags_of(message->qos, message->retain));
    put_number(buffer, message->expires_at);
    put_bytes(buffer, message->topic);
    put_bytes(buffer, message->properties);
    put_bytes(buffer, message->payload);
}

static void put_queue(struct record_buffer *buffer, const struct store_queue *queue)
{
    put_number(buffer, queue->is_group);
    put_number(buffer, queue->expiry_seconds);
    put_number(buffer, queue->offline_since);
    put_bytes(buffer, queue->name);
    put_bytes(buffer, queue->user);
}

static void put_entry(struct record_buffer *buffer, const struct store_entry *entry)
{
    put_number(buffer, entry->key);
    put_number(buffer, entry->number);
    put_number(buffer,
               flags_of(entry->qos, entry->retain) | (entry->marks_sent ? RECORD_SENT_BIT : 0U));
    put_number(buffer, entry->identifier_count);
    for (uint32_t i = 0; i < entry->identifier_count; i++)
        put_number(buffer, entry->identifiers[i]);
}

/* All of a publish but its message. */
static void put_places(struct record_buffer *buffer, const struct store_publish *publish)
{
    put_number(buffer, publish->inbound_key);
    put_number(buffer, publish->inbound_id);
    put_number(buffer, publish->delay_id);
    put_number(buffer, publish->due_at);
    put_number(buffer, publish->ends_delay_id);
    put_number(buffer, publish->ends_will_key);
    put_number(buffer, publish->moved_key);
    put_number(buffer, publish->moved_number);
    put_number(buffer, publish->entry_count);
    for (size_t i = 0; i < publish->entry_count; i++)
        put_entry(buffer, &publish->entries[i]);
}

static void put_details(struct record_buffer *buffer, const struct record *record)
{
    switch (record->type) {
    case RECORD_QUEUE:
        put_queue(buffer, record->queue);
        break;
    case RECORD_SUBSCRIBE:
    case RECORD_UNSUBSCRIBE:
        put_bytes(buffer, record->subscription->filter);
        put_number(buffer, record->subscription->options);
        put_number(buffer, record->subscription->identifier);
        break;
    case RECORD_PUBLISH:
        put_message(buffer, &record->publish->message);
        put_places(buffer, record->publish);
        break;
    case RECORD_REPUBLISH:
        put_places(buffer, record->publish);
        break;
    case RECORD_REMOVE_RUN:
        put_number(buffer, record->run_length);
        break;
    case RECORD_RETAIN:
    case RECORD_WILL:
        put_message(buffer, record->message);
        break;
    default:
        break;
    }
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
    if (distance == 0)
        return (struct record){.type = RECORD_PUBLISH, .publish = publish};
    return (struct record){RECORD_REPUBLISH, record_message_size(&publish->message), distance,
                           .publish = publish};
}

void record_encode(struct record_buffer *buffer, const struct record *record)
{
    const size_t head = buffer->length;
    memset(make_room(buffer, RECORD_HEAD_BYTES), 0, RECORD_HEAD_BYTES);
    buffer->length += RECORD_HEAD_BYTES;

    put_number(buffer, record->type);
    put_number(buffer, record->key);
    put_number(buffer, record->number);
    put_details(buffer, record);
    little_store32(buffer->data + head, (uint32_t)(buffer->length - head - RECORD_HEAD_BYTES));
}
