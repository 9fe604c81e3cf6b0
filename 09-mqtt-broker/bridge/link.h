/* An MQTT 3.1.1 client connection that speaks QoS 0 and 1: to the far side over TCP, or to our own
 * broker over a socket pair. It connects, subscribes and keeps alive, and leaves acknowledging and
 * resending to its owner. Everything runs on the owner's loop. */
#ifndef BRIDGE_LINK_H
#define BRIDGE_LINK_H

#include "bridge/bridge.h"
#include "codec/encode.h"
#include "reactor/bootstrap.h"
#include "reactor/pipeline.h"

/* Lives inside its owner, who fills in the first two parts; a callback that cannot occur may be
 * NULL. */
struct link {
    struct broker *broker;
    struct event_loop *loop;
    const char *client_id;
    const char *user;
    const char *password;
    bool clean_session;
    const char *filter_head; /* it subscribes to HEAD PREFIX/# for each prefix, at QoS 1 */
    struct string_list prefixes;

    void (*ready)(struct link *link); /* connected and subscribed */
    void (*received)(struct link *link, const struct packet *publish);
    void (*acknowledged)(struct link *link, uint16_t id);
    void (*writable)(struct link *link);
    void (*lost)(struct link *link, const char *cause); /* never after link_close */

    struct handler_context *context; /* NULL while there is no channel */
    struct channel_options our_end;
    struct channel_options broker_end;
    struct future connected;
    bool is_opening;
    bool is_unwanted; /* it was closed while it was opening */
    bool is_remote;
    bool is_ready;
    bool was_hung_up; /* for `lost`: the peer ended it, not we and not a time limit */
};

/* Both are for a link that is idle. */
void link_open_local(struct link *link);
void link_open_remote(struct link *link, const char *address_and_port);

/* Harmless for an idle link. One that is opening becomes idle a little later. */
void link_close(struct link *link);

/* Closes it, and calls `lost`. */
void link_fail(struct link *link, const char *cause);

static inline bool link_is_idle(const struct link *link)
{
    return link->context == NULL && !link->is_opening;
}

/* These need a channel. */
void link_publish(struct link *link, const struct publish_packet *packet);
void link_acknowledge(struct link *link, uint16_t id);
bool link_is_writable(const struct link *link);
void link_set_reading(struct link *link, bool reading);

#endif
