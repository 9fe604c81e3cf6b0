/* Everything here runs on the client's own loop, so nothing is locked. The client is its handler's
 * state, and goes with the channel. */
#include "mqtt_handler.h"

#include "mqtt_codec.h"
#include "reactor/idle_state.h"
#include "reactor/memory.h"

enum {
    TAKEOVER_RETRY_MS = 10,
};

struct client {
    struct session session;
    struct handler_context *context;
    struct handler_context *idle;
    struct mailbox *mailbox;
    struct mailbox_sender sender;
    uint64_t claim;        /* when it took its client id; the later claim wins */
    struct timer takeover; /* scheduled once it has lost that id */
    bool taken_over;
    bool dropped;
};

static int64_t now(const struct client *client)
{
    return (int64_t)event_loop_now_ms(channel_loop(client->context->channel));
}

/* For a client that takes nothing, so there is no point in waiting for it to take the rest. */
static void drop(struct client *client, const char *reason)
{
    client->dropped = true;
    handler_fire_error(client->context, reason);
    channel_abort(client->context->channel);
}

static void send_packet(void *owner, const struct mqtt_packet *packet)
{
    struct client *client = owner;
    if (client->dropped || client->taken_over)
        return;
    struct mqtt_message message = {.header.kind = PIPELINE_OBJECT, .packet = packet};
    handler_write(client->context, &message.header, NULL);
    /* Pausing this client would not help: its pending output comes from others. */
    if (channel_queued_bytes(client->context->channel) > SESSION_MAX_BACKLOG)
        drop(client, "too slow: more than 8 MiB unsent");
}

static void close_after_takeover(struct timer *timer)
{
    struct client *client = CONTAINER_OF(timer, struct client, takeover);
    /* A device may publish, close and reconnect before this loop has read the PUBLISH. */
    struct channel *channel = client->context->channel;
    channel_drain_input(channel);
    if (client->session.state == SESSION_ENDED)
        return;
    if (!channel_is_reading(channel)) { /* some of its input is with the business pool */
        event_loop_schedule(channel_loop(channel), timer, TAKEOVER_RETRY_MS);
        return;
    }
    session_end(&client->session, now(client));
    handler_fire_error(client->context, "taken over by a client with the same id [MQTT-3.1.4-2]");
}

/* Two loops can each see a claim to one id before hearing of the other's. Both compare the same two
 * numbers, so exactly one client stays. */
static void yield_to_claim(void *owner, uint64_t claim)
{
    struct client *client = owner;
    if (claim < client->claim || client->taken_over)
        return;
    client->taken_over = true;
    event_loop_schedule(channel_loop(client->context->channel), &client->takeover, 0);
}

const struct mailbox_hooks mqtt_handler_hooks = {.deliver = send_packet, .claimed = yield_to_claim};

static void publish(void *owner, const struct mqtt_packet *message)
{
    struct client *client = owner;
    mailbox_publish(client->mailbox, message);
    if (!client->taken_over)
        mailbox_throttle(client->mailbox, &client->sender);
}

static void claim_id(void *owner, struct bytes client_id, void *previous_owner)
{
    struct client *client = owner;
    client->claim = mailbox_claim(client->mailbox, client_id);
    if (previous_owner != NULL)
        yield_to_claim(previous_owner, client->claim);
    mailbox_throttle(client->mailbox, &client->sender);
}

static void client_read(struct handler_context *context, struct pipeline_message *message)
{
    struct client *client = handler_state(context);
    const struct mqtt_packet *packet = CONTAINER_OF(message, struct mqtt_message, header)->packet;
    /* What another loop has already acknowledged happened before this packet was sent. */
    mailbox_collect(client->mailbox);

    const char *problem = session_handle(&client->session, packet, now(client));
    if (problem != NULL)
        handler_fire_error(context, problem);
    else if (client->session.state == SESSION_ENDED)
        channel_close(context->channel, NULL);
    else if (packet->type == MQTT_CONNECT) /* one and a half times [MQTT-3.1.2-24] */
        idle_state_set(client->idle, packet->keep_alive * 1500U, 0);
}

static void client_event(struct handler_context *context, enum channel_event event)
{
    struct client *client = handler_state(context);
    if (event == CHANNEL_READ_IDLE) {
        if (channel_is_reading(context->channel)) /* else the silence is our own doing */
            drop(client, session_timeout_reason(&client->session));
        return;
    }
    if (event == CHANNEL_INPUT_ENDED)
        session_end(&client->session, now(client));
    handler_fire_event(context, event);
}

static void client_removed(struct handler_context *context)
{
    struct client *client = handler_state(context);
    session_end(&client->session, now(client));
    list_remove(&client->sender.link);
    event_loop_cancel(channel_loop(context->channel), &client->takeover);
}

void mqtt_handler_add(struct channel *channel, struct mailboxes *mailboxes,
                      struct handler_context *idle)
{
    static const struct handler handler = {.name = "mqtt",
                                           .state_size = sizeof(struct client),
                                           .read = client_read,
                                           .event = client_event,
                                           .removed = client_removed};
    static const struct session_hooks hooks = {send_packet, publish, claim_id};

    struct handler_context *context = pipeline_add_last(channel, &handler);
    struct client *client = handler_state(context);
    *client = (struct client){.context = context,
                              .idle = idle,
                              .mailbox = mailboxes_find(mailboxes, channel_loop(channel)),
                              .sender.channel = channel,
                              .takeover.run = close_after_takeover};
    list_init(&client->sender.link);
    session_start(&client->session, mailbox_router(client->mailbox), &hooks, client, now(client));
}
