#include "core/client/mqtt_encoder.h"

#include "codec/wire.h"
#include "core/shard/clock.h"
#include "core/state/aliases.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    /* A packet up to this size is copied into the channel. For a larger one it is cheaper to give
     * the channel a reference to the message. */
    SMALL_PACKET_SIZE = 1024,
};

struct mqtt_encoder {
    struct aliases *aliases;
    uint32_t max_packet_size;
    uint16_t max_alias;
    uint8_t version;
};

/* What travels down the pipeline to this handler. It is a PUBLISH if `control` is NULL. */
struct outgoing {
    struct pipeline_message base;
    const struct control_packet *control;
    struct message *message;
    const struct identifiers *identifiers;
    uint16_t id;
    uint8_t flags;
    bool was_sent;
};

/* The last small PUBLISH that this loop encoded. A message goes to all its subscribers in a row,
 * and most of them get the same bytes except for the packet id. So it is encoded once,
 * and patched. */
static _Thread_local struct {
    uint64_t serial;
    uint8_t flags;
    uint8_t version;
    size_t id_offset;
    size_t size;
    uint8_t bytes[SMALL_PACKET_SIZE];
} last;

static bool write_control(struct handler_context *context, const struct control_packet *packet)
{
    const struct mqtt_encoder *encoder = handler_state(context);
    const size_t size = encode_control_size(packet, encoder->version);
    if (size > encoder->max_packet_size)
        return false;
    uint8_t small[SMALL_PACKET_SIZE];
    uint8_t *bytes = size <= sizeof small ? small : reactor_alloc(size);
    encode_control(packet, encoder->version, bytes);
    handler_write_bytes(context, bytes, size);
    if (bytes != small)
        free(bytes);
    return true;
}

/* The head is copied; the payload is shared with every other channel that sends it. */
static void write_large(struct handler_context *context, const struct publish_packet *packet,
                        struct message *message, size_t size)
{
    const struct mqtt_encoder *encoder = handler_state(context);
    const size_t head_size = size - packet->payload.length;
    uint8_t *head = reactor_alloc(head_size);
    encode_publish_head(packet, encoder->version, head);
    struct message *kept = message_keep(message);
    const struct byte_slice parts[] = {
        {head, head_size, NULL},
        {kept->payload.data, kept->payload.length, &kept->buf},
    };
    handler_write(context,
                  &(struct pipeline_message){.kind = PIPELINE_COMPOSITE, .composite = {parts, 2}},
                  NULL);
    message_release(kept);
    free(head);
}

static void write_small(struct handler_context *context, const struct publish_packet *packet,
                        uint64_t serial, size_t size)
{
    const struct mqtt_encoder *encoder = handler_state(context);
    uint8_t *payload = last.bytes + size - packet->payload.length;
    last.id_offset = encode_publish_head(packet, encoder->version, last.bytes);
    span_copy(&payload, packet->payload);
    last.serial = serial;
    last.flags = packet->flags;
    last.version = encoder->version;
    last.size = size;
    handler_write_bytes(context, last.bytes, size);
}

/* The first 16 topics that a client is sent get an alias each, for the rest of the connection. Each
 * alias is a copy for this one client, so a very long topic gets none. */
static void choose_alias(const struct mqtt_encoder *encoder, struct publish_packet *packet)
{
    packet->alias = aliases_find(encoder->aliases, packet->topic);
    if (packet->alias != 0) {
        packet->topic.length = 0;
    } else if (aliases_highest(encoder->aliases) < encoder->max_alias &&
               packet->topic.length <= ALIASES_LONGEST_TO_CLIENT) {
        packet->alias = (uint16_t)(aliases_highest(encoder->aliases) + 1);
        if (encode_publish_size(packet, MQTT_5) > encoder->max_packet_size)
            packet->alias = 0;
    }
}

/* `serial` is the message's if other subscribers can reuse these bytes. Otherwise it is 0. */
static bool encode_and_write(struct handler_context *context, const struct outgoing *outgoing,
                             uint64_t serial)
{
    struct mqtt_encoder *encoder = handler_state(context);
    struct message *message = outgoing->message;
    struct publish_packet packet = {
        .topic = message->topic,
        .payload = message->payload,
        .properties = message->properties,
        .identifiers = outgoing->identifiers,
        .expires = message->expires_at != 0,
        .id = outgoing->id,
        .flags = outgoing->flags,
    };
    /* The subscriber is told how much of the message's lifetime is left [MQTT-3.3.2-6]. */
    if (packet.expires)
        packet.expiry_seconds =
            (uint32_t)((clock_ms_until(message->expires_at) + MS_PER_SECOND / 2) / MS_PER_SECOND);
    if (encoder->max_alias > 0)
        choose_alias(encoder, &packet);
    const size_t size = encode_publish_size(&packet, encoder->version);
    if (size > encoder->max_packet_size)
        return false;
    if (packet.alias > aliases_highest(encoder->aliases))
        aliases_set(&encoder->aliases, packet.alias, packet.topic);
    if (size <= SMALL_PACKET_SIZE)
        write_small(context, &packet, serial, size);
    else
        write_large(context, &packet, message, size);
    return true;
}

static bool write_publish(struct handler_context *context, const struct outgoing *outgoing)
{
    const struct mqtt_encoder *encoder = handler_state(context);
    const struct message *message = outgoing->message;
    if (outgoing->identifiers != NULL || encoder->max_alias > 0 || message->expires_at != 0)
        return encode_and_write(context, outgoing, 0);
    if (last.serial != message->serial || last.flags != outgoing->flags ||
        last.version != encoder->version || last.size > encoder->max_packet_size)
        return encode_and_write(context, outgoing, message->serial);
    if (outgoing->id != 0) {
        uint8_t *id = last.bytes + last.id_offset;
        write_u16(&id, outgoing->id);
    }
    handler_write_bytes(context, last.bytes, last.size);
    return true;
}

static void on_write(struct handler_context *context, struct pipeline_message *message,
                     struct future *future)
{
    (void)future; /* every write comes from the two functions below, which pass no future */
    struct outgoing *outgoing = CONTAINER_OF(message, struct outgoing, base);
    outgoing->was_sent = outgoing->control != NULL ? write_control(context, outgoing->control)
                                                   : write_publish(context, outgoing);
}

bool mqtt_write_control(struct handler_context *context, const struct control_packet *packet)
{
    struct outgoing outgoing = {.base = {.kind = PIPELINE_OBJECT}, .control = packet};
    handler_write(context, &outgoing.base, NULL);
    return outgoing.was_sent;
}

bool mqtt_write_publish(struct handler_context *context, struct message *message,
                        struct delivery_options options, uint16_t id, bool dup)
{
    struct outgoing outgoing = {
        .base = {.kind = PIPELINE_OBJECT},
        .message = message,
        .identifiers = options.identifiers,
        .id = id,
        .flags = (uint8_t)(options.qos << PUBLISH_QOS_SHIFT |
                           (options.retain ? PUBLISH_RETAIN : 0) | (dup ? PUBLISH_DUP : 0)),
    };
    handler_write(context, &outgoing.base, NULL);
    return outgoing.was_sent;
}

static void on_removed(struct handler_context *context)
{
    struct mqtt_encoder *encoder = handler_state(context);
    aliases_free(encoder->aliases);
}

static const struct handler mqtt_encoder_handler = {
    .name = "mqtt-encoder",
    .state_size = sizeof(struct mqtt_encoder),
    .write = on_write,
    .removed = on_removed,
};

void mqtt_encoder_add(struct channel *channel)
{
    pipeline_add_last(channel, &mqtt_encoder_handler);
}

void mqtt_encoder_configure(struct channel *channel, enum mqtt_version version,
                            const struct properties *properties)
{
    struct mqtt_encoder *encoder = handler_state(pipeline_find(channel, &mqtt_encoder_handler));
    encoder->version = (uint8_t)version;
    encoder->max_packet_size = PACKET_MAX_SIZE;
    if (properties == NULL)
        return;
    if (properties->maximum_packet_size != 0 && properties->maximum_packet_size < PACKET_MAX_SIZE)
        encoder->max_packet_size = properties->maximum_packet_size;
    encoder->max_alias = properties->topic_alias_maximum < ALIASES_TO_CLIENT
                             ? properties->topic_alias_maximum
                             : ALIASES_TO_CLIENT;
}
