#include "bridge/link.h"

#include "base/address.h"
#include "base/time_units.h"
#include "bridge/client_codec.h"
#include "codec/decode.h"
#include "reactor/decoder.h"
#include "reactor/idle_state.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    CONNECT_TIMEOUT_MS = 5000,
    KEEP_ALIVE_SECONDS = 30,
    PING_AFTER_MS = 10 * MS_PER_SECOND,
    GIVE_UP_AFTER_MS = KEEP_ALIVE_SECONDS * MS_PER_SECOND,
};

struct link_state {
    struct decoder frames;
    struct link *link; /* NULL once the link has let go of this channel */
};

void link_close(struct link *link)
{
    link->is_unwanted = link->is_opening;
    link->is_ready = false;
    if (link->context == NULL)
        return;
    struct link_state *state = handler_state(link->context);
    state->link = NULL;
    channel_abort(link->context->channel);
    link->context = NULL;
}

static void lose(struct link *link, const char *cause, bool was_hung_up)
{
    link_close(link);
    link->was_hung_up = was_hung_up;
    link->lost(link, cause);
}

void link_fail(struct link *link, const char *cause)
{
    lose(link, cause, false);
}

static void write_text(const struct link *link, struct text packet)
{
    handler_write_bytes(link->context, packet.data, packet.length);
    text_free(&packet);
}

void link_publish(struct link *link, const struct publish_packet *packet)
{
    const size_t head_size = encode_publish_size(packet, MQTT_3_1_1) - packet->payload.length;
    uint8_t *head = reactor_alloc(head_size);
    encode_publish_head(packet, MQTT_3_1_1, head);
    handler_write_bytes(link->context, head, head_size);
    if (packet->payload.length > 0)
        handler_write_bytes(link->context, packet->payload.data, packet->payload.length);
    free(head);
}

void link_acknowledge(struct link *link, uint16_t id)
{
    uint8_t bytes[4];
    encode_control(&(struct control_packet){.type = PACKET_PUBACK, .id = id}, MQTT_3_1_1, bytes);
    handler_write_bytes(link->context, bytes, sizeof bytes);
}

bool link_is_writable(const struct link *link)
{
    return channel_is_writable(link->context->channel);
}

void link_set_reading(struct link *link, bool reading)
{
    if (!reading)
        channel_pause_reading(link->context->channel);
    else if (!channel_is_reading(link->context->channel))
        channel_resume_reading(link->context->channel);
}

static void become_ready(struct link *link)
{
    link->is_ready = true;
    link->ready(link);
}

static void receive_connack(struct link *link, struct span bytes)
{
    const char *refusal = client_check_connack(bytes);
    if (refusal != NULL)
        link_fail(link, refusal);
    else if (link->prefixes.count == 0)
        become_ready(link);
    else
        write_text(link, client_encode_subscribe(link->filter_head, link->prefixes));
}

static void receive_suback(struct link *link, struct span bytes)
{
    if (!client_suback_grants_all(bytes))
        reactor_log("bridge: a subscription of \"%s\" was refused", link->client_id);
    if (!link->is_ready)
        become_ready(link);
}

static void receive(struct link *link, enum packet_type type, struct span bytes)
{
    struct packet packet;
    if (type == PACKET_CONNACK)
        receive_connack(link, bytes);
    else if (type == PACKET_SUBACK)
        receive_suback(link, bytes);
    else if (type == PACKET_PINGRESP)
        return;
    else if ((type != PACKET_PUBLISH && type != PACKET_PUBACK) ||
             decode_packet(bytes, MQTT_3_1_1, &packet).rule != NULL)
        link_fail(link, "it sent a packet that a server must not send");
    else if (type == PACKET_PUBACK)
        link->acknowledged(link, packet.id);
    else if (packet.publish.qos > 1)
        link_fail(link, "it sent QoS 2 to a subscription at QoS 1");
    else
        link->received(link, &packet);
}

static size_t decode_one(struct handler_context *context, const struct byte_slice *input)
{
    struct link *link = ((struct link_state *)handler_state(context))->link;
    size_t length;
    const struct fault fault = decode_length((struct span){input->data, input->length}, &length);
    if (fault.rule != NULL)
        link_fail(link, fault.rule);
    if (length == 0 || length > input->length)
        return 0;
    receive(link, input->data[0] >> PACKET_TYPE_SHIFT, (struct span){input->data, length});
    return length;
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    struct link_state *state = handler_state(context);
    decoder_read(&state->frames, context, message->bytes, decode_one);
}

static void on_event(struct handler_context *context, enum channel_event event)
{
    struct link_state *state = handler_state(context);
    struct link *link = state->link;
    if (link == NULL)
        return;
    const bool is_reading = channel_is_reading(context->channel);
    if (event == CHANNEL_READING_RESUMED)
        decoder_event(&state->frames, context, event, decode_one);
    else if (event == CHANNEL_WRITE_IDLE)
        write_text(link, client_encode_ping());
    else if (event == CHANNEL_READ_IDLE && is_reading)
        link_fail(link, "it has gone silent");
    else if (event == CHANNEL_INPUT_ENDED || event == CHANNEL_INACTIVE)
        lose(link, "it closed the connection", true);
    else if (event == CHANNEL_WRITABILITY_CHANGED && link->writable && link_is_writable(link))
        link->writable(link);
}

static void on_removed(struct handler_context *context)
{
    decoder_release(&((struct link_state *)handler_state(context))->frames);
}

static const struct handler link_handler = {
    .name = "bridge-link",
    .state_size = sizeof(struct link_state),
    .read = on_read,
    .event = on_event,
    .removed = on_removed,
};

static void initialize_our_end(struct channel *channel, void *context)
{
    struct link *link = context;
    link->is_opening = false;
    if (link->is_unwanted) {
        channel_abort(channel);
        return;
    }
    if (link->is_remote)
        idle_state_add(channel, GIVE_UP_AFTER_MS, PING_AFTER_MS);
    link->context = pipeline_add_last(channel, &link_handler);
    ((struct link_state *)handler_state(link->context))->link = link;
    write_text(link, client_encode_connect(link->client_id, link->user, link->password,
                                           link->clean_session,
                                           link->is_remote ? KEEP_ALIVE_SECONDS : 0));
}

static void initialize_broker_end(struct channel *channel, void *broker)
{
    static const struct client_policy policy = {
        .listener = "bridge", .is_internal = true, .keeps_retain = true};
    channel_set_peer(channel, "bridge");
    broker_add_handlers(channel, broker, &policy);
}

static void begin_opening(struct link *link, bool is_remote)
{
    link->our_end = (struct channel_options){.initialize = initialize_our_end, .context = link};
    link->is_opening = true;
    link->is_unwanted = false;
    link->is_remote = is_remote;
}

static void connect_done(struct future *future, int result)
{
    struct link *link = CONTAINER_OF(future, struct link, connected);
    if (result == 0)
        return;
    link->is_opening = false;
    if (!link->is_unwanted)
        link_fail(link, strerror(-result));
}

void link_open_remote(struct link *link, const char *address_and_port)
{
    char address[INET6_ADDRSTRLEN];
    struct client_bootstrap bootstrap = {
        .loop = link->loop,
        .address = address,
        .timeout_ms = CONNECT_TIMEOUT_MS,
        .options = &link->our_end,
    };
    address_split(address_and_port, address, &bootstrap.port); /* the settings have checked it */
    begin_opening(link, true);
    link->connected = (struct future){.done = connect_done};
    bootstrap_connect(&bootstrap, &link->connected);
}

void link_open_local(struct link *link)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0) {
        link_fail(link, strerror(errno));
        return;
    }
    begin_opening(link, false);
    if (link->broker_end.initialize == NULL) /* once: an earlier channel may still be reading it */
        link->broker_end =
            (struct channel_options){.initialize = initialize_broker_end, .context = link->broker};
    bootstrap_adopt(link->loop, ends[0], &link->broker_end);
    bootstrap_adopt(link->loop, ends[1], &link->our_end);
}
