#include "bridge/link.h"

#include "base/steady_clock.h"
#include "base/time_units.h"
#include "codec/decode.h"
#include "codec/encode.h"
#include "codec/packet_id.h"
#include "codec/properties.h"
#include "reactor/decoder.h"
#include "reactor/idle_state.h"
#include "reactor/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    CONNECT_TIMEOUT_MS = 5000,
    KEEP_ALIVE_SECONDS = 30,
    PINGS_PER_KEEP_ALIVE = 3,
    LARGEST_OTHER_PACKET = 1024 * 1024, /* any packet but a PUBLISH */
};

/* The state of the channel's one handler. */
struct link_state {
    struct decoder frames;
    struct link *link; /* NULL once the link has let go of this channel */
    size_t to_skip;    /* what is still to come of a PUBLISH that is too large */
};

/* ---- Closing */

void link_close(struct link *link)
{
    link->is_unwanted = link->is_opening;
    link->is_connected = false;
    link->in_flight = 0;
    link->owed_acks = 0;
    link->unanswered_pings = 0;
    if (link->context == NULL)
        return;
    struct link_state *state = handler_state(link->context);
    state->link = NULL;
    channel_abort(link->context->channel);
    link->context = NULL;
}

static void lose(struct link *link, enum link_ending ending, const char *cause)
{
    link_close(link);
    link->ending = ending;
    link->lost(link, cause);
}

void link_fail(struct link *link, const char *cause)
{
    lose(link, LINK_FAILED, cause);
}

/* ---- Sending */

static void write_text(const struct link *link, struct text packet)
{
    handler_write_bytes(link->context, packet.data, packet.length);
    text_free(&packet);
}

static struct publish_packet packet_of(const struct link *link,
                                       const struct message_content *message)
{
    const bool retain = message->retain && link->connack.keeps_retained;
    const uint64_t now = message->expires_at != 0 ? steady_clock_ms() : 0;
    const uint64_t left_ms = message->expires_at > now ? message->expires_at - now : 1;
    return (struct publish_packet){
        .topic = message->topic,
        .payload = message->payload,
        .properties = message->properties,
        .expires = message->expires_at != 0,
        .expiry_seconds = (uint32_t)((left_ms + MS_PER_SECOND - 1) / MS_PER_SECOND),
        .flags = (uint8_t)(message->qos << PUBLISH_QOS_SHIFT | (retain ? PUBLISH_RETAIN : 0)),
    };
}

bool link_can_carry(const struct link *link, const struct message_content *message)
{
    const struct publish_packet packet = packet_of(link, message);
    return message->topic.length <= UINT16_MAX &&
           encode_publish_size(&packet, link->version) <= link->connack.maximum_packet_size;
}

void link_publish(struct link *link, const struct message_content *message, uint16_t id, bool dup)
{
    struct publish_packet packet = packet_of(link, message);
    packet.id = id;
    packet.flags |= dup ? PUBLISH_DUP : 0;
    const size_t head_size = encode_publish_size(&packet, link->version) - packet.payload.length;
    uint8_t *head = reactor_alloc(head_size);
    encode_publish_head(&packet, link->version, head);
    handler_write_bytes(link->context, head, head_size);
    if (packet.payload.length > 0)
        handler_write_bytes(link->context, packet.payload.data, packet.payload.length);
    free(head);
    if (message->qos > 0) {
        link->in_flight++;
        link->last_id = id;
    }
}

void link_acknowledge(struct link *link, uint16_t id)
{
    uint8_t bytes[4];
    encode_control(&(struct control_packet){.type = PACKET_PUBACK, .id = id}, link->version, bytes);
    handler_write_bytes(link->context, bytes, sizeof bytes);
    link->owed_acks--;
}

/* No PUBLISH in flight may have the same packet id. Theirs count upwards and stay close together,
 * so an id from the opposite side of the range is free. */
static uint16_t spare_id(const struct link *link)
{
    return packet_id_of((uint64_t)link->last_id + PACKET_ID_COUNT / 2);
}

void link_subscribe(struct link *link, const struct client_subscription *subscription)
{
    write_text(link, client_encode_subscription(PACKET_SUBSCRIBE, spare_id(link), subscription,
                                                link->version));
}

void link_unsubscribe(struct link *link, const struct client_subscription *subscription)
{
    write_text(link, client_encode_subscription(PACKET_UNSUBSCRIBE, spare_id(link), subscription,
                                                link->version));
}

void link_ping(struct link *link)
{
    link->unanswered_pings++;
    write_text(link, client_encode_ping());
}

bool link_has_room(const struct link *link)
{
    return link->is_connected && link->in_flight < link->connack.receive_maximum &&
           channel_is_writable(link->context->channel);
}

/* ---- Receiving */

void link_set_reading(struct link *link, bool reading)
{
    if (link->context == NULL)
        return;
    if (!reading)
        channel_pause_reading(link->context->channel);
    else if (!channel_is_reading(link->context->channel))
        channel_resume_reading(link->context->channel);
}

/* Our own broker cannot vanish without closing the socket pair, so a local link needs neither. */
static uint16_t wanted_keep_alive(const struct link *link)
{
    return link->is_remote ? KEEP_ALIVE_SECONDS : 0;
}

static uint32_t longest_silence_ms(const struct link *link)
{
    return (uint32_t)wanted_keep_alive(link) * MS_PER_SECOND;
}

static void receive_connack(struct link *link, struct span bytes)
{
    const uint16_t wanted = wanted_keep_alive(link);
    link->connack = client_decode_connack(bytes, link->version, wanted);
    if (link->connack.refusal != NULL) {
        lose(link, link->connack.is_wrong_version ? LINK_WRONG_VERSION : LINK_FAILED,
             link->connack.refusal);
        return;
    }
    /* The server may have chosen another keep-alive. We go by the shorter; 0 means none. */
    const uint16_t given = link->connack.keep_alive;
    const uint32_t seconds = given != 0 && (wanted == 0 || given < wanted) ? given : wanted;
    idle_state_set(link->idle, longest_silence_ms(link),
                   seconds * MS_PER_SECOND / PINGS_PER_KEEP_ALIVE);
    link->is_connected = true;
    link->connected(link);
}

/* Returns the memory that the properties were copied to, or NULL. The caller frees it. */
static uint8_t *take_properties(struct incoming *message, const struct properties *properties)
{
    message->content.properties = properties->raw;
    if (properties_all_travel(properties))
        return NULL;
    message->identifier = properties_number(properties, PROPERTY_SUBSCRIPTION_ID, 0);
    if (properties_have(properties, PROPERTY_MESSAGE_EXPIRY))
        message->content.expires_at =
            steady_clock_ms() + (uint64_t)properties->message_expiry * MS_PER_SECOND;
    uint8_t *scratch = reactor_alloc(properties->raw.length);
    message->content.properties = properties_copy_travelling(properties, scratch);
    return scratch;
}

static void receive_publish(struct link *link, const struct server_publish *decoded)
{
    const struct publish *publish = &decoded->publish;
    struct incoming message = {
        .content = {.topic = publish->topic, .qos = publish->qos, .retain = publish->retain},
        .id = decoded->id,
        .dup = publish->dup,
        .defect = decoded->defect,
    };
    uint8_t *scratch = NULL;
    if (message.defect == NULL) {
        message.content.payload = publish->payload;
        scratch = take_properties(&message, &publish->properties);
    }
    link->owed_acks += publish->qos > 0;
    if (publish->qos > 1)
        link_fail(link, "it sent QoS 2 to a subscription at QoS 1");
    else if (!link->is_connected || (publish->qos > 0 && message.id == 0))
        link_fail(link, "it sent a PUBLISH that breaks the protocol");
    else if (link->received != NULL)
        link->received(link, &message);
    free(scratch);
}

/* Version 5 lets a server say why it closes. Some of its reasons cannot be a message's fault. */
static void receive_disconnect(struct link *link, uint8_t reason)
{
    const bool is_its_own_matter =
        reason == REASON_SHUTTING_DOWN || reason == REASON_USE_ANOTHER_SERVER ||
        reason == REASON_TAKEN_OVER || reason == REASON_SERVER_BUSY ||
        reason == REASON_QUOTA_EXCEEDED || reason == REASON_KEEP_ALIVE_TIMEOUT;
    lose(link, is_its_own_matter ? LINK_FAILED : LINK_HUNG_UP,
         reason >= REASON_UNSPECIFIED ? client_reason_text(reason) : "it closed the connection");
}

/* Any packet but a CONNACK or a PUBLISH. */
static void receive_control(struct link *link, enum packet_type type, struct span bytes)
{
    uint16_t id;
    const uint8_t reason = client_decode_reason(bytes, link->version, &id);
    if (type == PACKET_PUBACK && link->in_flight > 0 && id != 0) {
        link->in_flight--;
        link->acknowledged(link, id, reason);
    } else if (type == PACKET_SUBACK && link->subscribed != NULL) {
        link->subscribed(link, reason);
    } else if (type == PACKET_PINGRESP) {
        link->unanswered_pings -= link->unanswered_pings > 0;
    } else if (type == PACKET_DISCONNECT) {
        receive_disconnect(link, reason);
    } else if (type != PACKET_UNSUBACK && type != PACKET_PUBACK) {
        link_fail(link, "it sent a packet that a server must not send");
    }
}

static void receive(struct link *link, enum packet_type type, struct span bytes)
{
    struct server_publish decoded;
    if ((type == PACKET_CONNACK) == link->is_connected)
        link_fail(link, "it did not begin with exactly one CONNACK");
    else if (type == PACKET_CONNACK)
        receive_connack(link, bytes);
    else if (type != PACKET_PUBLISH)
        receive_control(link, type, bytes);
    else if (client_decode_publish(bytes, link->version, &decoded))
        receive_publish(link, &decoded);
    else
        link_fail(link, "it sent a PUBLISH that breaks the protocol");
}

static size_t skip(struct link_state *state, size_t available)
{
    const size_t count = state->to_skip < available ? state->to_skip : available;
    state->to_skip -= count;
    return count;
}

/* Hanging up would not help, because the server would send the same message again. So we wait only
 * for its topic and packet id, tell the owner, and throw the rest away as it arrives. */
static size_t begin_skipping(struct link_state *state, struct span input, size_t length)
{
    struct server_publish decoded;
    const bool is_whole = input.length >= length;
    input.length = is_whole ? length : input.length;
    if (!client_decode_publish(input, state->link->version, &decoded)) {
        if (is_whole)
            link_fail(state->link, "it sent a PUBLISH that breaks the protocol");
        return 0;
    }
    decoded.defect = "it is larger than --max-packet-size";
    receive_publish(state->link, &decoded);
    state->to_skip = length;
    return skip(state, input.length);
}

static size_t decode_one(struct handler_context *context, const struct byte_slice *slice)
{
    struct link_state *state = handler_state(context);
    struct link *link = state->link;
    const struct span input = {slice->data, slice->length};
    if (state->to_skip > 0)
        return skip(state, input.length);

    const enum packet_type type = input.data[0] >> PACKET_TYPE_SHIFT;
    size_t length;
    const char *broken_rule = decode_length(input, &length).rule;
    if (broken_rule == NULL && type != PACKET_PUBLISH && length > LARGEST_OTHER_PACKET)
        broken_rule = "it sent a packet that is too large";
    if (broken_rule != NULL) {
        link_fail(link, broken_rule);
        return 0;
    }
    if (type == PACKET_PUBLISH && link->largest_packet != 0 && length > link->largest_packet)
        return begin_skipping(state, input, length);
    if (length == 0 || length > input.length)
        return 0;
    receive(link, type, (struct span){input.data, length});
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
    if (event == CHANNEL_READING_RESUMED)
        decoder_event(&state->frames, context, event, decode_one);
    else if (event == CHANNEL_WRITE_IDLE)
        link_ping(link);
    else if (event == CHANNEL_READ_IDLE && channel_is_reading(context->channel))
        link_fail(link, "it has gone silent");
    else if (event == CHANNEL_INPUT_ENDED || event == CHANNEL_INACTIVE)
        lose(link, link->is_connected ? LINK_HUNG_UP : LINK_UNANSWERED, "it closed the connection");
    else if (event == CHANNEL_WRITABILITY_CHANGED && link->writable && link_has_room(link))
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

/* ---- Opening */

static void initialize_our_end(struct channel *channel, void *context)
{
    struct link *link = context;
    link->is_opening = false;
    if (link->is_unwanted) {
        channel_abort(channel);
        return;
    }
    link->idle = idle_state_add(channel, longest_silence_ms(link), 0);
    link->context = pipeline_add_last(channel, &link_handler);
    ((struct link_state *)handler_state(link->context))->link = link;
    write_text(link, client_encode_connect(&link->login, link->version, wanted_keep_alive(link)));
}

static void initialize_broker_end(struct channel *channel, void *broker)
{
    static const struct client_policy policy = {
        .listener = "bridge", .is_internal = true, .closes_on_refusal = true};
    channel_set_peer(channel, "bridge");
    broker_add_handlers(channel, broker, &policy);
}

static void begin_opening(struct link *link, bool is_remote, enum mqtt_version version)
{
    link->our_end = (struct channel_options){.initialize = initialize_our_end, .context = link};
    link->is_opening = true;
    link->is_unwanted = false;
    link->is_remote = is_remote;
    link->version = version;
}

static void connect_done(struct future *future, int result)
{
    struct link *link = CONTAINER_OF(future, struct link, tcp_connected);
    if (result == 0)
        return;
    link->is_opening = false;
    if (!link->is_unwanted)
        lose(link, LINK_UNREACHABLE, strerror(-result));
}

void link_open_remote(struct link *link, const char *address, uint16_t port,
                      enum mqtt_version version)
{
    const struct client_bootstrap bootstrap = {
        .loop = link->loop,
        .address = address,
        .port = port,
        .timeout_ms = CONNECT_TIMEOUT_MS,
        .options = &link->our_end,
    };
    begin_opening(link, true, version);
    link->tcp_connected = (struct future){.done = connect_done};
    bootstrap_connect(&bootstrap, &link->tcp_connected);
}

void link_open_local(struct link *link)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0) {
        link_fail(link, strerror(errno));
        return;
    }
    begin_opening(link, false, MQTT_5);
    /* This is written only once, because an earlier channel may be reading it on another loop. */
    if (link->broker_end.initialize == NULL)
        link->broker_end =
            (struct channel_options){.initialize = initialize_broker_end, .context = link->broker};
    bootstrap_adopt(link->loop, ends[0], &link->broker_end);
    bootstrap_adopt(link->loop, ends[1], &link->our_end);
}
