/* Puts protocol/mqtt.h into a pipeline. Runs on the channel's loop. A decoded packet points into
 * the input, and is gone when the next handler returns. */
#include "mqtt_codec.h"

#include "reactor/decoder.h"
#include "reactor/log.h"
#include "reactor/memory.h"

static size_t decode_packet(struct handler_context *context, const struct byte_slice *input)
{
    struct mqtt_packet packet;
    size_t used;
    const char *problem = mqtt_decode((struct bytes){input->data, input->length}, &packet, &used);
    if (problem != NULL) {
        handler_fire_error(context, problem);
        return 0;
    }
    if (used == 0)
        return 0;

    char text[128];
    REACTOR_TRACE("packet", "fd %d: %s", channel_fd(context->channel),
                  mqtt_describe(&packet, text, sizeof text));
    struct mqtt_message message = {.header.kind = PIPELINE_OBJECT, .packet = &packet};
    handler_fire_read(context, &message.header);
    return used;
}

static void mqtt_decoder_read(struct handler_context *context, struct pipeline_message *message)
{
    decoder_read(handler_state(context), context, message->bytes, decode_packet);
}

static void mqtt_decoder_event(struct handler_context *context, enum channel_event event)
{
    decoder_event(handler_state(context), context, event, decode_packet);
}

static void mqtt_decoder_removed(struct handler_context *context)
{
    decoder_release(handler_state(context));
}

const struct handler mqtt_decoder = {
    .name = "mqtt decoder",
    .state_size = sizeof(struct decoder),
    .read = mqtt_decoder_read,
    .event = mqtt_decoder_event,
    .removed = mqtt_decoder_removed,
};

static void encode_packet(struct handler_context *context, struct pipeline_message *message,
                          struct future *future)
{
    const struct mqtt_packet *packet = CONTAINER_OF(message, struct mqtt_message, header)->packet;
    size_t size = mqtt_encoded_size(packet);
    struct byte_buf *buf = byte_buf_new(size);
    mqtt_encode(packet, buf->data);
    REACTOR_TRACE("handler", "fd %d: the encoder made %zu bytes", channel_fd(context->channel),
                  size);

    struct pipeline_message encoded = {.kind = PIPELINE_BYTES, .bytes = {buf->data, size, buf}};
    handler_write(context, &encoded, future);
    byte_buf_release(buf); /* the channel has copied it, or retained it */
}

const struct handler mqtt_encoder = {.name = "mqtt encoder", .write = encode_packet};
