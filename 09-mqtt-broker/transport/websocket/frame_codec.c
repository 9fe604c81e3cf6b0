/* The handler that unwraps the frames that come in, and wraps each write in a frame. Runs on the
 * channel's loop. */
#include "transport/websocket/websocket.h"

#include "reactor/decoder.h"
#include "transport/websocket/frame.h"

#include <assert.h>

struct frame_codec {
    struct decoder decoder;
    struct frame_reader reader;
    struct byte_slice owed_pong; /* a pong not yet sent; its owner is NULL if there is none */
    uint16_t status;             /* for our Close frame; 0 means CLOSE_NORMAL */
    bool input_over; /* after a Close frame or a broken rule, further input is ignored */
};
static_assert(offsetof(struct frame_codec, decoder) == 0, "broker_add_handlers requires this");

static void write_header(struct handler_context *context, enum frame_opcode opcode, size_t length)
{
    uint8_t header[FRAME_LONGEST_HEADER];
    handler_write_bytes(context, header, frame_write_header(opcode, length, header));
}

static void write_control(struct handler_context *context, enum frame_opcode opcode,
                          const uint8_t *payload, size_t length)
{
    write_header(context, opcode, length);
    handler_write_bytes(context, payload, length);
}

static void forget_pong(struct frame_codec *codec)
{
    if (codec->owed_pong.owner != NULL)
        byte_buf_release(codec->owed_pong.owner);
    codec->owed_pong.owner = NULL;
}

/* A peer that pings and never reads must not fill our memory with pongs. So while the channel is
 * not writable we keep only the latest ping, and answer it later. RFC 6455 allows this (5.5.3). */
static void answer_ping(struct handler_context *context, struct span ping)
{
    struct frame_codec *codec = handler_state(context);
    struct byte_slice owed = {0};
    if (channel_is_writable(context->channel))
        write_control(context, FRAME_PONG, ping.data, ping.length);
    else
        owed = byte_slice_keep((struct byte_slice){ping.data, ping.length, NULL});
    forget_pong(codec);
    codec->owed_pong = owed;
}

static size_t decode(struct handler_context *context, const struct byte_slice *input)
{
    struct frame_codec *codec = handler_state(context);
    if (codec->input_over)
        return input->length;
    uint8_t buffer[FRAME_PIECE_SIZE];
    struct frame_piece piece;
    const char *rule =
        frame_read(&codec->reader, (struct span){input->data, input->length}, buffer, &piece);
    if (rule != NULL || piece.opcode == FRAME_CLOSE) {
        codec->input_over = true;
        codec->status = piece.status;
    }

    if (rule != NULL) {
        handler_fire_error(context, rule);
    } else if (piece.opcode == FRAME_CLOSE) {
        /* Like TCP's half-close: what came before is still answered, and then we close. */
        handler_fire_event(context, CHANNEL_INPUT_ENDED);
    } else if (piece.opcode == FRAME_PING) {
        answer_ping(context, piece.payload);
    } else if (piece.opcode == FRAME_BINARY && piece.payload.length > 0) {
        struct pipeline_message message = {.kind = PIPELINE_BYTES,
                                           .bytes = {buffer, piece.payload.length, NULL}};
        handler_fire_read(context, &message);
    }
    return piece.used;
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    struct frame_codec *codec = handler_state(context);
    decoder_read(&codec->decoder, context, message->bytes, decode);
}

static void on_event(struct handler_context *context, enum channel_event event)
{
    struct frame_codec *codec = handler_state(context);
    if (event == CHANNEL_INPUT_ENDED && codec->input_over)
        return; /* decode has already told the later handlers */
    if (event == CHANNEL_WRITABILITY_CHANGED && codec->owed_pong.owner != NULL)
        answer_ping(context, (struct span){codec->owed_pong.data, codec->owed_pong.length});
    decoder_event(&codec->decoder, context, event, decode);
}

static size_t length_of(const struct pipeline_message *message)
{
    if (message->kind == PIPELINE_BYTES)
        return message->bytes.length;
    assert(message->kind == PIPELINE_COMPOSITE);
    size_t length = 0;
    for (size_t i = 0; i < message->composite.count; i++)
        length += message->composite.parts[i].length;
    return length;
}

/* A server's frames have no mask, so the payload passes through untouched and uncopied. */
static void on_write(struct handler_context *context, struct pipeline_message *message,
                     struct future *future)
{
    write_header(context, FRAME_BINARY, length_of(message));
    handler_write(context, message, future);
}

static void on_closing(struct handler_context *context)
{
    const struct frame_codec *codec = handler_state(context);
    const uint16_t status = codec->status != 0 ? codec->status : CLOSE_NORMAL;
    const uint8_t payload[] = {(uint8_t)(status >> 8), (uint8_t)status};
    write_control(context, FRAME_CLOSE, payload, sizeof payload);
}

static void on_removed(struct handler_context *context)
{
    struct frame_codec *codec = handler_state(context);
    decoder_release(&codec->decoder);
    forget_pong(codec);
}

const struct handler websocket_frame_codec = {
    .name = "websocket frames",
    .state_size = sizeof(struct frame_codec),
    .read = on_read,
    .event = on_event,
    .write = on_write,
    .closing = on_closing,
    .removed = on_removed,
};
