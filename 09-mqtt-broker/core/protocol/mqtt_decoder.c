#include "core/protocol/mqtt_decoder.h"

#include "codec/decode.h"
#include "core/protocol/shedding.h"
#include "reactor/decoder.h"
#include "reactor/log.h"

#include <assert.h>

enum {
    /* A CONNECT has a lower limit than other packets, because its sender has not logged in yet. */
    MAX_CONNECT_SIZE = 1024 * 1024,
    /* While the broker is out of memory, a packet larger than this closes its connection. */
    ALWAYS_AFFORDABLE_SIZE = 64 * 1024,
    /* A client may always come back to its session. But it could bring a large will each time, so
     * once the reserve is gone too, its CONNECT must be no larger than this. */
    ORDINARY_CONNECT_SIZE = 4096,
};

struct mqtt_decoder {
    struct decoder frames;
    const struct worker *worker;
    enum mqtt_version version;
};
static_assert(offsetof(struct mqtt_decoder, frames) == 0, "shedding.c looks for it there");

/* Judges a packet by its fixed header, before waiting for the rest. */
static struct fault check_header(const struct mqtt_decoder *decoder, enum packet_type type,
                                 size_t length)
{
    const bool is_first = decoder->version == MQTT_UNKNOWN;
    if (is_first != (type == PACKET_CONNECT))
        return (struct fault){REASON_PROTOCOL_ERROR,
                              is_first ? "the first packet must be a CONNECT [MQTT-3.1.0-1]"
                                       : "a second CONNECT is not allowed [MQTT-3.1.0-2]"};
    if (length > decoder->worker->limits->packet_bytes)
        return (struct fault){REASON_PACKET_TOO_LARGE, "a packet is larger than --max-packet-size"};
    if (is_first && length > MAX_CONNECT_SIZE)
        return (struct fault){REASON_PACKET_TOO_LARGE, "a CONNECT is larger than 1 MiB"};
    if (length > ALWAYS_AFFORDABLE_SIZE && worker_is_out_of_memory(decoder->worker))
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached"};
    if (is_first && length > ORDINARY_CONNECT_SIZE && worker_reserve_memory(decoder->worker) <= 0)
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached"};
    return no_fault;
}

static void trace_packet(const struct channel *channel, const struct packet *packet)
{
    const int fd = channel_fd(channel);
    const char *name = packet_type_name(packet->type);
    if (packet->type == PACKET_PUBLISH) {
        reactor_trace("packet", "fd %d: %s \"%.*s\", QoS %u, %zu bytes", fd, name,
                      SPAN_ARGUMENTS(packet->publish.topic), packet->publish.qos,
                      packet->publish.payload.length);
    } else if (packet->type == PACKET_CONNECT) {
        reactor_trace("packet", "fd %d: %s \"%.*s\"", fd, name,
                      SPAN_ARGUMENTS(packet->connect.client_id));
    } else if (packet->type == PACKET_SUBSCRIBE || packet->type == PACKET_UNSUBSCRIBE) {
        struct filter_list list = packet->list;
        const struct span first = decode_next_filter(&list, NULL);
        reactor_trace("packet", "fd %d: %s \"%.*s\"", fd, name, SPAN_ARGUMENTS(first));
    } else {
        reactor_trace("packet", "fd %d: %s", fd, name);
    }
}

static size_t decode_one(struct handler_context *context, const struct byte_slice *input)
{
    struct mqtt_decoder *decoder = handler_state(context);
    struct decoded decoded;
    size_t length;
    decoded.base.kind = PIPELINE_OBJECT;
    decoded.packet.type = input->data[0] >> PACKET_TYPE_SHIFT;
    decoded.packet.connect.version = MQTT_UNKNOWN;
    decoded.fault = decode_length((struct span){input->data, input->length}, &length);
    if (decoded.fault.rule == NULL)
        decoded.fault = check_header(decoder, decoded.packet.type, length);
    if (decoded.fault.rule == NULL) {
        if (length == 0 || length > input->length)
            return 0;
        decoded.fault =
            decode_packet((struct span){input->data, length}, decoder->version, &decoded.packet);
    }
    if (decoded.fault.rule != NULL)
        length = 0;
    else if (reactor_tracing)
        trace_packet(context->channel, &decoded.packet);
    if (decoder->version == MQTT_UNKNOWN)
        decoder->version = decoded.packet.connect.version;
    handler_fire_read(context, &decoded.base);
    return length;
}

/* Shedding may free the buffer of any decoder in the pipeline, so none may be in the middle of
 * decoding. That is why only the first handler reports, when its call is about to return. */
static void report_input(struct handler_context *context)
{
    struct connection *connection = connection_of(context->channel);
    if (context->previous == NULL && connection != NULL)
        shedding_after_read(connection);
}

static void report_input_after_event(struct handler_context *context, enum channel_event event)
{
    if (event == CHANNEL_READING_RESUMED || event == CHANNEL_ARRIVED)
        report_input(context);
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    struct mqtt_decoder *decoder = handler_state(context);
    decoder_read(&decoder->frames, context, message->bytes, decode_one);
    report_input(context);
}

static void on_event(struct handler_context *context, enum channel_event event)
{
    struct mqtt_decoder *decoder = handler_state(context);
    decoder_event(&decoder->frames, context, event, decode_one);
    report_input_after_event(context, event);
}

static void on_removed(struct handler_context *context)
{
    struct mqtt_decoder *decoder = handler_state(context);
    decoder_release(&decoder->frames);
}

static const struct handler mqtt_decoder_handler = {
    .name = "mqtt-decoder",
    .state_size = sizeof(struct mqtt_decoder),
    .read = on_read,
    .event = on_event,
    .removed = on_removed,
};

static void meter_read(struct handler_context *context, struct pipeline_message *message)
{
    handler_fire_read(context, message);
    report_input(context);
}

static void meter_event(struct handler_context *context, enum channel_event event)
{
    handler_fire_event(context, event);
    report_input_after_event(context, event);
}

/* A transport may keep bytes that never reach the MQTT decoder, such as half a WebSocket handshake.
 * This handler stands in front of it, so that those reads are reported too. */
static void add_input_meter(struct handler_context *transport)
{
    static const struct handler meter = {
        .name = "input-meter", .read = meter_read, .event = meter_event};
    pipeline_add_before(transport, &meter);
}

void mqtt_decoder_add(struct channel *channel, const struct worker *worker)
{
    if (pipeline_last(channel) != NULL)
        add_input_meter(pipeline_last(channel));
    struct mqtt_decoder *decoder = handler_state(pipeline_add_last(channel, &mqtt_decoder_handler));
    decoder->worker = worker;
}
