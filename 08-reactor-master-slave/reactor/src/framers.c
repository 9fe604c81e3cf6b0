/* Each framer is one decode function on top of decoder.h. Runs on the channel's loop. */
#include "../framers.h"

#include "../decoder.h"
#include "../log.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

enum {
    LENGTH_MAX_WIDTH = 4,
    VARINT_MAX_BYTES = 5, /* for 32 bits */
    VARINT_MORE = 0x80,
    VARINT_DIGIT = 0x7f,
    VARINT_DIGIT_BITS = 7,
};

struct framer {
    struct decoder decoder;
    decode_function *decode;
    uint32_t max_length;
    uint32_t searched; /* of an unfinished line, so that no byte is searched twice */
    uint8_t width;     /* of a fixed-width length field */
};

static void fire_frame(struct handler_context *context, struct byte_slice frame)
{
    struct pipeline_message message = {.kind = PIPELINE_BYTES, .bytes = frame};
    handler_fire_read(context, &message);
}

static size_t decode_line(struct handler_context *context, const struct byte_slice *input)
{
    struct framer *framer = handler_state(context);
    const uint8_t *newline =
        memchr(input->data + framer->searched, '\n', input->length - framer->searched);
    size_t end = newline != NULL ? (size_t)(newline - input->data) : input->length;
    size_t length = end > 0 && input->data[end - 1] == '\r' ? end - 1 : end;
    if (length > framer->max_length) {
        handler_fire_error(context, "a line is longer than the limit");
        return 0;
    }
    if (newline == NULL) {
        framer->searched = (uint32_t)end;
        return 0;
    }
    framer->searched = 0;
    fire_frame(context, byte_slice_part(*input, 0, length));
    return end + 1;
}

/* The rest of decoding, once the first `prefix` bytes of the input have given the
 * frame's length. */
static size_t decode_after_prefix(struct handler_context *context, const struct byte_slice *input,
                                  size_t prefix, uint64_t length)
{
    const struct framer *framer = handler_state(context);
    if (length > framer->max_length) {
        handler_fire_error(context, "a frame is longer than the limit");
        return 0;
    }
    if (input->length - prefix < length)
        return 0;
    fire_frame(context, byte_slice_part(*input, prefix, (size_t)length));
    return prefix + (size_t)length;
}

static size_t decode_length_frame(struct handler_context *context, const struct byte_slice *input)
{
    const struct framer *framer = handler_state(context);
    if (input->length < framer->width)
        return 0;
    uint64_t length = 0;
    for (size_t i = 0; i < framer->width; i++)
        length = length << CHAR_BIT | input->data[i];
    return decode_after_prefix(context, input, framer->width, length);
}

static size_t decode_varint_frame(struct handler_context *context, const struct byte_slice *input)
{
    uint64_t length = 0;
    size_t prefix = 0;
    do {
        if (prefix == VARINT_MAX_BYTES) {
            handler_fire_error(context, "a frame's length must fit in five bytes");
            return 0;
        }
        if (prefix == input->length)
            return 0;
        length |= (uint64_t)(input->data[prefix] & VARINT_DIGIT) << (VARINT_DIGIT_BITS * prefix);
    } while (input->data[prefix++] & VARINT_MORE);
    return decode_after_prefix(context, input, prefix, length);
}

/* A composite puts the prefix in front without copying the frame. */
static void write_with_prefix(struct handler_context *context, struct byte_slice prefix,
                              struct byte_slice frame, struct future *future)
{
    const struct byte_slice parts[] = {prefix, frame};
    struct pipeline_message both = {.kind = PIPELINE_COMPOSITE, .composite = {parts, 2}};
    handler_write(context, &both, future);
}

static void prepend_length(struct handler_context *context, struct pipeline_message *message,
                           struct future *future)
{
    assert(message->kind == PIPELINE_BYTES);
    const struct framer *framer = handler_state(context);
    uint8_t prefix[LENGTH_MAX_WIDTH];
    size_t rest = message->bytes.length;
    for (size_t i = framer->width; i > 0; i--, rest >>= CHAR_BIT)
        prefix[i - 1] = (uint8_t)rest;
    if (rest != 0) {
        reactor_log_at(REACTOR_LOG_WARNING,
                       "fd %d: closing: a frame of %zu bytes is too long for its length field",
                       channel_fd(context->channel), message->bytes.length);
        channel_close(context->channel, NULL); /* so the write below fails, and tells its future */
    }
    write_with_prefix(context, (struct byte_slice){prefix, framer->width, NULL}, message->bytes,
                      future);
}

static void prepend_varint(struct handler_context *context, struct pipeline_message *message,
                           struct future *future)
{
    assert(message->kind == PIPELINE_BYTES && message->bytes.length <= UINT32_MAX);
    uint8_t prefix[VARINT_MAX_BYTES];
    size_t used = 0;
    uint32_t rest = (uint32_t)message->bytes.length;
    for (; rest > VARINT_DIGIT; rest >>= VARINT_DIGIT_BITS)
        prefix[used++] = (uint8_t)(rest | VARINT_MORE);
    prefix[used++] = (uint8_t)rest;
    write_with_prefix(context, (struct byte_slice){prefix, used, NULL}, message->bytes, future);
}

static void framer_read(struct handler_context *context, struct pipeline_message *message)
{
    struct framer *framer = handler_state(context);
    decoder_read(&framer->decoder, context, message->bytes, framer->decode);
}

static void framer_event(struct handler_context *context, enum channel_event event)
{
    struct framer *framer = handler_state(context);
    decoder_event(&framer->decoder, context, event, framer->decode);
}

static void framer_removed(struct handler_context *context)
{
    struct framer *framer = handler_state(context);
    decoder_release(&framer->decoder);
}

static struct handler_context *add_framer(struct channel *channel, const struct handler *handler,
                                          decode_function *decode, uint32_t max_length)
{
    struct handler_context *context = pipeline_add_last(channel, handler);
    struct framer *framer = handler_state(context);
    *framer = (struct framer){.decode = decode, .max_length = max_length};
    return context;
}

struct handler_context *line_framer_add(struct channel *channel, uint32_t max_length)
{
    static const struct handler handler = {.name = "line framer",
                                           .state_size = sizeof(struct framer),
                                           .read = framer_read,
                                           .event = framer_event,
                                           .removed = framer_removed};
    return add_framer(channel, &handler, decode_line, max_length);
}

struct handler_context *varint_framer_add(struct channel *channel, uint32_t max_length)
{
    static const struct handler handler = {.name = "varint framer",
                                           .state_size = sizeof(struct framer),
                                           .read = framer_read,
                                           .event = framer_event,
                                           .write = prepend_varint,
                                           .removed = framer_removed};
    return add_framer(channel, &handler, decode_varint_frame, max_length);
}

struct handler_context *length_framer_add(struct channel *channel, uint8_t width,
                                          uint32_t max_length)
{
    static const struct handler handler = {.name = "length framer",
                                           .state_size = sizeof(struct framer),
                                           .read = framer_read,
                                           .event = framer_event,
                                           .write = prepend_length,
                                           .removed = framer_removed};
    assert(width >= 1 && width <= LENGTH_MAX_WIDTH);
    struct handler_context *context =
        add_framer(channel, &handler, decode_length_frame, max_length);
    struct framer *framer = handler_state(context);
    framer->width = width;
    return context;
}
