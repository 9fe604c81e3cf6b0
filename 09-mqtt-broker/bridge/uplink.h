/* From our broker to the far side, in order and at least once.
 *
 * MQTT 3.1.1 rejects a message by hanging up, which looks just like a failing server. So after a
 * lost connection the messages that were in flight are sent again one at a time. If the far side
 * then hangs up on the same one, again and again, for longer than a cluster takes to recover, that
 * message is put aside and the rest go on. */
#ifndef BRIDGE_UPLINK_H
#define BRIDGE_UPLINK_H

#include "bridge/dead_letter.h"

#include <semaphore.h>

enum {
    UPLINK_WINDOW = 256,
};

struct held {
    struct message_content *message; /* NULL once the far side has acknowledged it */
    uint16_t local_id;               /* 0 if it came at QoS 0 */
};

/* Messages are numbered as they arrive; a number, wrapped, is the packet id on the remote link. */
struct uplink {
    struct link local;
    struct link *remote;
    struct dead_letter dead_letter;
    struct timer reopen;
    sem_t *started;

    struct held window[UPLINK_WINDOW];
    uint64_t first;
    uint64_t next; /* to be sent */
    uint64_t end;
    uint64_t bytes;
    uint64_t suspects_end; /* those below it were in flight when a connection was lost */
    uint32_t failures;     /* against the first */
    uint64_t first_failure_at;
    uint64_t last_sent_at;
    uint64_t dead_letter_number;
    bool is_storing_dead_letter;
    _Atomic uint64_t sent;
};

/* Posts `started` once the queues exist. */
void uplink_start(struct uplink *uplink, struct link *remote, struct string_list prefixes,
                  sem_t *started);

/* Sends what may be sent now. */
void uplink_send(struct uplink *uplink);
void uplink_acknowledged(struct uplink *uplink, uint16_t id);
void uplink_remote_lost(struct uplink *uplink);
void uplink_free(struct uplink *uplink);

/* Main thread. A stored queue whose prefix is no longer configured takes no new messages. It keeps
 * those that it has until a bridge has sent them. */
void uplink_retire_old_queues(struct broker *broker);

#endif
