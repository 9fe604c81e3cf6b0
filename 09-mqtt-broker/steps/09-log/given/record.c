/* A record is a byte for its type, and then fields of the kinds that packets have. */
#include "record.h"

struct buffer record_publish(const struct message *message)
{
    struct buffer record = {0};
    put_byte(&record, RECORD_PUBLISH);
    put_byte(&record, message->qos);
    put_byte(&record, message->retain);
    put_text(&record, message->topic);
    buffer_append(&record, message->payload, message->length);
    return record;
}

struct buffer record_change(enum record_type type, const char *id, const char *filter,
                            uint16_t number)
{
    struct buffer record = {0};
    put_byte(&record, (uint8_t)type);
    put_text(&record, id);
    put_text(&record, filter);
    put_u16(&record, number);
    return record;
}

struct record record_read(struct reader *reader)
{
    struct record record = {.type = read_byte(reader)};
    if (record.type == RECORD_PUBLISH) {
        record.message.qos = read_byte(reader);
        record.message.retain = read_byte(reader);
        read_text(reader, record.message.topic);
        record.message.payload = reader->bytes;
        record.message.length = reader->length;
    } else {
        read_text(reader, record.id);
        read_text(reader, record.filter);
        record.number = read_u16(reader);
    }
    return record;
}
