/* Keeps the bytes between one read and the next. Runs on the channel's loop. */
#include "../decoder.h"

#include "../log.h"
#include "channel_private.h"

#include <string.h>

enum {
    SMALL_BUFFER = 4096,
    MAX_HELD = 1 << 30, /* keeps the offsets within 32 bits */
};

static struct byte_slice held_bytes(const struct decoder *decoder)
{
    return (struct byte_slice){decoder->held->data + decoder->start, decoder->end - decoder->start,
                               NULL};
}

static void move_to_new_buffer(struct decoder *decoder, size_t capacity)
{
    struct byte_slice bytes = held_bytes(decoder);
    struct byte_buf *buffer = byte_buf_new(capacity);
    memcpy(buffer->data, bytes.data, bytes.length);
    byte_buf_release(decoder->held);
    *decoder = (struct decoder){buffer, 0, (uint32_t)bytes.length};
}

/* Room grows by half at least, so a frame that arrives a byte at a time still costs linear time. */
static void hold(struct decoder *decoder, struct handler_context *context, struct byte_slice input)
{
    size_t kept = decoder->end - decoder->start;
    if (input.length == 0)
        return;
    if (kept + input.length > MAX_HELD) {
        handler_fire_error(context, "a frame must be smaller than 1 GiB");
        return;
    }
    if (decoder->held == NULL)
        decoder->held = byte_buf_new(input.length);
    else if (input.length > decoder->held->capacity - decoder->end)
        move_to_new_buffer(decoder, kept + kept / 2 + input.length);
    memcpy(decoder->held->data + decoder->end, input.data, input.length);
    decoder->end += (uint32_t)input.length;
    REACTOR_TRACE("handler", "fd %d: the decoder holds %zu bytes", channel_fd(context->channel),
                  kept + input.length);
}

/* Returns how much of the input is dealt with. Once the channel is closing, that is all of it:
 * nobody will decode the rest, and keeping it would take up to a whole read for each bad peer. */
static size_t decode_frames(struct handler_context *context, struct byte_slice input,
                            decode_function *decode)
{
    size_t used = 0;
    while (used < input.length && !context->removed && channel_is_reading(context->channel)) {
        const struct byte_slice rest = byte_slice_part(input, used, input.length - used);
        size_t length = decode(context, &rest);
        if (length == 0)
            break;
        used += length;
    }
    if (!context->removed)
        return context->channel->state >= CHANNEL_STATE_CLOSING ? input.length : used;
    if (used == input.length)
        return used;

    struct pipeline_message rest = {.kind = PIPELINE_BYTES,
                                    .bytes = byte_slice_part(input, used, input.length - used)};
    handler_fire_read(context, &rest);
    return input.length;
}

static void decode_held(struct decoder *decoder, struct handler_context *context,
                        decode_function *decode)
{
    decoder->start += (uint32_t)decode_frames(context, held_bytes(decoder), decode);

    size_t left = decoder->end - decoder->start;
    size_t capacity = decoder->held->capacity;
    if (left == 0)
        decoder_release(decoder);
    else if (capacity > SMALL_BUFFER && left < capacity / 4)
        move_to_new_buffer(decoder, left); /* a few bytes must not pin a large buffer */
}

void decoder_read(struct decoder *decoder, struct handler_context *context, struct byte_slice input,
                  decode_function *decode)
{
    if (decoder->held != NULL) {
        hold(decoder, context, input);
        decode_held(decoder, context, decode);
        return;
    }
    size_t used = decode_frames(context, input, decode);
    hold(decoder, context, byte_slice_part(input, used, input.length - used));
}

void decoder_event(struct decoder *decoder, struct handler_context *context,
                   enum channel_event event, decode_function *decode)
{
    /* Later handlers first: whatever they hold back is older than what we do. */
    handler_fire_event(context, event);
    if (event == CHANNEL_READING_RESUMED && decoder->held != NULL)
        decode_held(decoder, context, decode);
}

void decoder_release(struct decoder *decoder)
{
    if (decoder->held != NULL)
        byte_buf_release(decoder->held);
    *decoder = (struct decoder){0};
}
