/* Forwards messages from our broker to the remote one, in order and at least once. It holds each
 * message in a window until the remote broker has acknowledged it.
 *
 * An MQTT 5 server rejects a message with a reason code. If the reason is a lasting one, the
 * message becomes a dead letter. Otherwise the uplink pauses, and then sends it again.
 *
 * An MQTT 3.1.1 server can reject a message only by hanging up, which looks just like a crash. So
 * the messages that were in flight at a lost connection are suspects, and are sent again one at a
 * time. One becomes a dead letter if the server keeps hanging up on it for longer than a cluster
 * would take to recover. */
#ifndef BRIDGE_UPLINK_H
#define BRIDGE_UPLINK_H

#include "bridge/dead_letter.h"
#include "bridge/retained_index.h"
#include "bridge/topics.h"

#include <semaphore.h>

enum {
    UPLINK_WINDOW = 256,
};

struct held {
    struct message_content *message; /* NULL once it is done with */
    const char *rejection;           /* NULL, or why it is to become a dead letter */
    uint16_t local_id;               /* 0 if our broker expects no acknowledgement */
    bool may_have_arrived;           /* it was sent, and had no answer */
};

struct uplink {
    struct link local;
    struct link *remote;
    const struct topics *topics;
    struct dead_letter dead_letter;
    struct timer reopen;
    struct timer pause; /* runs after a refusal; nothing is sent meanwhile */
    sem_t *started;
    bool has_queues; /* our broker has granted the subscriptions that make them */
    bool is_remote_ready;

    /* Messages are numbered as they arrive. The number gives the packet id on the remote link. */
    struct held window[UPLINK_WINDOW];
    uint64_t first; /* the oldest that is not done with */
    uint64_t next;  /* the next to be sent */
    uint64_t end;
    uint64_t bytes;

    uint64_t suspects_end; /* the messages below this number are suspects */
    uint32_t failures;     /* of the first message */
    uint64_t first_failure_at;
    uint64_t last_sent_at;
    bool has_logged_refusal;
    bool is_storing_dead_letter;
    uint64_t dead_letter_number;

    /* For up_sync.c. */
    struct retained_index retained; /* what the remote broker will retain once the window is sent */
    struct text mark;               /* the user property that says who sent a retained message */
    bool has_had_backlog;           /* messages have been waiting in our broker's queue */
    bool has_lost_change;           /* a retained message has expired in the window */

    _Atomic uint64_t sent;
};

void uplink_init(struct uplink *uplink, struct link *remote, const struct topics *topics);

/* Posts `started` once the queues exist. */
void uplink_start(struct uplink *uplink, sem_t *started);

/* What happens on the remote link. */
void uplink_remote_ready(struct uplink *uplink);
void uplink_remote_writable(struct uplink *uplink);
void uplink_remote_acknowledged(struct uplink *uplink, uint16_t id, uint8_t reason);
void uplink_remote_lost(struct uplink *uplink);

/* The remote broker may have lost its retained messages. */
void uplink_doubt_retained(struct uplink *uplink);

/* Sends a message that does not come from the queue. There must be room for it. */
bool uplink_has_room_for_extra(const struct uplink *uplink);
void uplink_send_extra(struct uplink *uplink, const struct message_content *message);

/* After the loop has ended. */
void uplink_free(struct uplink *uplink);

#endif
