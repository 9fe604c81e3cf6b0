/* A record's head: the length and two checksums. The head has a checksum of its own so that a
 * damaged length is never followed, and a salvage can search for the next record in linear time. */
#include "store/record.h"

#include "store/checksum.h"

enum {
    BODY_CHECKSUM_AT = 4,
    HEAD_CHECKSUM_AT = 8,
};

size_t record_size(const uint8_t *head)
{
    return RECORD_HEAD_BYTES + (size_t)little_load32(head);
}

static uint32_t body_checksum(const uint8_t *head)
{
    return checksum_add(0, (struct span){head + RECORD_HEAD_BYTES, little_load32(head)});
}

/* This checksum also covers the file's number and the record's offset. After a power cut, a file
 * can show a block that once belonged to an older file, and its records must not pass as ours. */
static uint32_t head_checksum(const uint8_t *head, uint64_t file_number, uint64_t offset)
{
    uint8_t covered[16 + HEAD_CHECKSUM_AT];
    little_store64(covered, file_number);
    little_store64(covered + 8, offset);
    memcpy(covered + 16, head, HEAD_CHECKSUM_AT);
    return checksum_add(0, (struct span){covered, sizeof covered});
}

void record_seal(struct record_buffer *buffer, uint64_t file_number, uint64_t offset)
{
    for (size_t at = 0; at < buffer->length; at += record_size(buffer->data + at)) {
        uint8_t *head = buffer->data + at;
        little_store32(head + BODY_CHECKSUM_AT, body_checksum(head));
        little_store32(head + HEAD_CHECKSUM_AT, head_checksum(head, file_number, offset + at));
    }
}

const char *record_verify(struct span file, uint64_t file_number, size_t offset, size_t *size)
{
    const struct span rest = span_after(file, offset);
    *size = 0;
    if (rest.length < RECORD_HEAD_BYTES)
        return "the file ends within a record's head";
    if (little_load32(rest.data + HEAD_CHECKSUM_AT) !=
        head_checksum(rest.data, file_number, offset))
        return "a record's head fails its checksum";
    if (little_load32(rest.data) > rest.length - RECORD_HEAD_BYTES)
        return "the file ends within a record";

    *size = record_size(rest.data);
    if (little_load32(rest.data + BODY_CHECKSUM_AT) != body_checksum(rest.data))
        return "a record fails its checksum";
    return NULL;
}
