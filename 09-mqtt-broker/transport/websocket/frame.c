#include "transport/websocket/frame.h"

#include "base/utf8.h"

enum {
    FINAL_BIT = 0x80, /* this and the next two are in a frame's first byte */
    RESERVED_BITS = 0x70,
    OPCODE_BITS = 0x0f,
    MASK_BIT = 0x80, /* this and the next are in its second byte */
    LENGTH_BITS = 0x7f,
    LENGTH_IN_2_BYTES = 126,
    LENGTH_IN_8_BYTES = 127,
    MASK_SIZE = 4,
};

static uint64_t big_endian(const uint8_t *bytes, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static size_t extra_length_bytes(uint8_t second_byte)
{
    if ((second_byte & LENGTH_BITS) == LENGTH_IN_8_BYTES)
        return 8;
    return (second_byte & LENGTH_BITS) == LENGTH_IN_2_BYTES ? 2 : 0;
}

static const char *check_first_bytes(const struct frame_reader *reader, uint8_t first,
                                     uint8_t second)
{
    if (first & RESERVED_BITS)
        return "a WebSocket frame's reserved bits must be 0";
    if (!(second & MASK_BIT))
        return "a client must mask its WebSocket frames";
    switch (first & OPCODE_BITS) {
    case FRAME_CONTINUATION:
        return reader->in_message ? NULL : "a WebSocket continuation must follow a fragment";
    case FRAME_BINARY:
        return reader->in_message ? "a fragmented WebSocket message must end before the next"
                                  : NULL;
    case FRAME_TEXT:
        return "MQTT must travel in binary WebSocket frames [MQTT-6.0.0-1]";
    case FRAME_CLOSE:
    case FRAME_PING:
    case FRAME_PONG:
        if (!(first & FINAL_BIT) || (second & LENGTH_BITS) > FRAME_LONGEST_CONTROL)
            return "a WebSocket control frame must be whole, and of 125 bytes at most";
        return NULL;
    default:
        return "a WebSocket frame's opcode must be a known one";
    }
}

/* Unmasks as much of the current frame's payload as has arrived and fits in the buffer. */
static void take_payload(struct frame_reader *reader, struct span input, uint8_t *buffer,
                         struct frame_piece *piece)
{
    size_t count = input.length < FRAME_PIECE_SIZE ? input.length : FRAME_PIECE_SIZE;
    if (count > reader->remaining)
        count = (size_t)reader->remaining;
    /* A local copy, or the compiler must read the mask again after each write to the buffer. */
    const struct frame_reader before = *reader;
    for (size_t i = 0; i < count; i++)
        buffer[i] = input.data[i] ^ before.mask[(before.mask_offset + i) % MASK_SIZE];
    reader->mask_offset = (uint8_t)((before.mask_offset + count) % MASK_SIZE);
    reader->remaining -= count;
    piece->used += count;
    piece->payload = (struct span){buffer, count};
}

/* The statuses that a Close frame may carry: those of RFC 6455, section 7.4, and 1012 to 1014,
 * which were registered later. */
static bool may_be_sent(uint16_t status)
{
    return (status >= 1000 && status <= 1003) || (status >= 1007 && status <= 1014) ||
           (status >= 3000 && status <= 4999);
}

static const char *read_close(struct frame_piece *piece)
{
    uint16_t status = CLOSE_NORMAL;
    if (piece->payload.length > 0) {
        status = piece->payload.length >= 2 ? (uint16_t)big_endian(piece->payload.data, 2) : 0;
        if (!may_be_sent(status))
            return "a WebSocket Close frame's status must be a known one";
        if (!utf8_is_valid(span_after(piece->payload, 2))) {
            piece->status = CLOSE_INVALID_TEXT;
            return "a WebSocket Close frame's reason must be UTF-8";
        }
    }
    piece->status = status;
    return NULL;
}

static const char *start_frame(struct frame_reader *reader, struct span input, uint8_t *buffer,
                               struct frame_piece *piece)
{
    const size_t extra = extra_length_bytes(input.data[1]);
    const size_t header_size = 2 + extra + MASK_SIZE;
    if (input.length < header_size)
        return NULL;
    const uint64_t length = extra ? big_endian(input.data + 2, extra) : input.data[1] & LENGTH_BITS;
    if (length > INT64_MAX)
        return "a WebSocket frame's length must fit in 63 bits";

    const enum frame_opcode opcode = (enum frame_opcode)(input.data[0] & OPCODE_BITS);
    const bool is_control = opcode >= FRAME_CLOSE;
    if (is_control && input.length < header_size + length)
        return NULL; /* a control frame is small, so we wait for all of it */
    if (is_control)
        piece->opcode = opcode;
    else
        reader->in_message = !(input.data[0] & FINAL_BIT);

    reader->remaining = length;
    reader->mask_offset = 0;
    memcpy(reader->mask, input.data + 2 + extra, MASK_SIZE);
    piece->used = header_size;
    take_payload(reader, span_after(input, header_size), buffer, piece);
    return opcode == FRAME_CLOSE ? read_close(piece) : NULL;
}

const char *frame_read(struct frame_reader *reader, struct span input,
                       uint8_t buffer[FRAME_PIECE_SIZE], struct frame_piece *piece)
{
    *piece = (struct frame_piece){.opcode = FRAME_BINARY, .status = CLOSE_PROTOCOL_ERROR};
    if (reader->remaining > 0) {
        take_payload(reader, input, buffer, piece);
        return NULL;
    }
    if (input.length < 2)
        return NULL;
    if ((input.data[0] & OPCODE_BITS) == FRAME_TEXT)
        piece->status = CLOSE_UNSUPPORTED_DATA;
    const char *rule = check_first_bytes(reader, input.data[0], input.data[1]);
    return rule != NULL ? rule : start_frame(reader, input, buffer, piece);
}

size_t frame_write_header(enum frame_opcode opcode, uint64_t length,
                          uint8_t header[FRAME_LONGEST_HEADER])
{
    header[0] = (uint8_t)(FINAL_BIT | opcode);
    if (length < LENGTH_IN_2_BYTES)
        header[1] = (uint8_t)length;
    else
        header[1] = length <= UINT16_MAX ? LENGTH_IN_2_BYTES : LENGTH_IN_8_BYTES;
    const size_t extra = extra_length_bytes(header[1]);
    for (size_t i = 0; i < extra; i++)
        header[2 + i] = (uint8_t)(length >> 8 * (extra - 1 - i));
    return 2 + extra;
}
