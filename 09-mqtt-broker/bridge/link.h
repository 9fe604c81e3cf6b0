/* One MQTT client connection, at QoS 0 and 1. A remote link goes to the remote broker over TCP. A
 * local link goes to our own broker over a socket pair, and always speaks version 5.
 *
 * A link logs in, keeps the connection alive, and turns packets into callbacks. Its owner does the
 * subscribing, the acknowledging and the resending. Everything runs on the link's loop. */
#ifndef BRIDGE_LINK_H
#define BRIDGE_LINK_H

#include "bridge/client_codec.h"
#include "include/broker.h"
#include "reactor/bootstrap.h"

/* A message from the server. It is on loan until the callback returns. */
struct incoming {
    struct message_content content;
    uint32_t identifier; /* the highest subscription identifier that it carries, or 0 */
    uint16_t id;         /* 0 at QoS 0 */
    bool dup;
    /* NULL, or why it cannot be forwarded. It then has no payload and no properties. */
    const char *defect;
};

/* How a link's last connection ended. */
enum link_ending {
    LINK_UNREACHABLE,   /* there was no TCP connection */
    LINK_WRONG_VERSION, /* the CONNACK refused our version of MQTT */
    LINK_UNANSWERED,    /* the server closed before it sent a CONNACK */
    LINK_HUNG_UP,       /* the server closed later, perhaps because of a message that we sent */
    LINK_FAILED,        /* anything else, such as a wrong password or a time limit */
};

/* A link lives inside its owner's struct. */
struct link {
    /* The owner fills in these, and the callbacks. */
    struct broker *broker;
    struct event_loop *loop;
    struct client_login login;
    size_t largest_packet; /* a larger PUBLISH is skipped as it arrives; 0 means no limit */

    /* All but `connected` and `lost` may be NULL. `lost` is never called after link_close. */
    void (*connected)(struct link *link);
    void (*subscribed)(struct link *link, uint8_t worst_reason);
    void (*received)(struct link *link, const struct incoming *message);
    void (*acknowledged)(struct link *link, uint16_t id, uint8_t reason);
    void (*writable)(struct link *link);
    void (*lost)(struct link *link, const char *cause);

    /* The owner may read these. */
    enum mqtt_version version;
    bool is_connected; /* the CONNACK has accepted us */
    struct connack connack;
    uint32_t in_flight; /* our QoS 1 messages that have had no PUBACK yet */
    uint32_t owed_acks; /* the server's QoS 1 messages that have had none from us */
    uint32_t unanswered_pings;
    enum link_ending ending;

    struct handler_context *context; /* NULL while there is no channel */
    struct handler_context *idle;
    struct channel_options our_end;
    struct channel_options broker_end;
    struct future tcp_connected;
    uint16_t last_id;
    bool is_opening;
    bool is_unwanted; /* it was closed while it was opening */
    bool is_remote;
};

/* The link must be idle. `address` is numeric. */
void link_open_local(struct link *link);
void link_open_remote(struct link *link, const char *address, uint16_t port,
                      enum mqtt_version version);

/* Harmless for an idle link. One that is opening becomes idle a little later. */
void link_close(struct link *link);

/* Closes the link, and calls `lost`. */
void link_fail(struct link *link, const char *cause);

static inline bool link_is_idle(const struct link *link)
{
    return link->context == NULL && !link->is_opening;
}

/* Whether a message may be published now, without piling up or breaking the Receive Maximum. */
bool link_has_room(const struct link *link);

/* Harmless for a link with no channel. */
void link_set_reading(struct link *link, bool reading);

/* ---- For a link that is connected */

/* Whether the message is within the server's Maximum Packet Size. */
bool link_can_carry(const struct link *link, const struct message_content *message);

/* `id` is ignored at QoS 0. */
void link_publish(struct link *link, const struct message_content *message, uint16_t id, bool dup);
void link_acknowledge(struct link *link, uint16_t id);
void link_subscribe(struct link *link, const struct client_subscription *subscription);
void link_unsubscribe(struct link *link, const struct client_subscription *subscription);
void link_ping(struct link *link);

#endif
