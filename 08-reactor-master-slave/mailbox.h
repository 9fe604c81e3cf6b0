/* How clients on different loops reach each other. Each loop has a mailbox, which also holds a
 * subscription table for that loop's clients alone. A message is routed in the publisher's table at
 * once. It then goes in a batch to every other mailbox, to be routed in that loop's table.
 *
 * A function that takes a mailbox runs on that mailbox's loop. */
#ifndef MAILBOX_H
#define MAILBOX_H

#include "protocol/router.h"
#include "reactor/channel.h"
#include "reactor/event_loop_group.h"
#include "reactor/list.h"

struct mailbox;
struct mailboxes; /* one for each loop of a group */

/* Called on the owner's loop. They must not change the router. */
struct mailbox_hooks {
    router_deliver *deliver;
    void (*claimed)(void *owner, uint64_t claim); /* another loop's client has the owner's id */
};

/* A channel that may have to wait for other loops. Take `link` off its list when it closes. */
struct mailbox_sender {
    struct list link;
    struct channel *channel;
};

/* Main thread. Free it after the loops have shut down. */
struct mailboxes *mailboxes_new(struct event_loop_group *loops, const struct mailbox_hooks *hooks);
void mailboxes_free(struct mailboxes *all);

struct mailbox *mailboxes_find(struct mailboxes *all, const struct event_loop *loop);
struct router *mailbox_router(struct mailbox *mailbox);

void mailbox_publish(struct mailbox *mailbox, const struct mqtt_packet *message);

/* Tells the other loops that this id is taken. Returns a number above every earlier claim's. */
uint64_t mailbox_claim(struct mailbox *mailbox, struct bytes client_id);

/* Call after either of those. Pauses the sender for as long as other loops are too far behind. */
void mailbox_throttle(struct mailbox *mailbox, struct mailbox_sender *sender);

/* Routes the batches that have come, without waiting for the task that would. */
void mailbox_collect(struct mailbox *mailbox);

#endif
