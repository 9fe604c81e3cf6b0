/* A message's way out: from a matched subscription, through the session's outbox, to the encoder.
 * Nothing here publishes or closes a connection, so routing may call it. Owner loop only. */
#ifndef CORE_SESSION_SENDER_H
#define CORE_SESSION_SENDER_H

#include "core/session/session.h"
#include "core/shard/publication.h"

/* A delivery has the lower of the message's and the subscription's QoS [MQTT-3.8.4-8]. It keeps the
 * RETAIN flag only if the subscription asked for that [MQTT-3.3.1-12]. */
static inline struct delivery_options sender_options(const struct subscription *subscription,
                                                     const struct message *message)
{
    const uint8_t granted = subscription->options & SUBSCRIBE_QOS;
    return (struct delivery_options){
        .identifiers = subscription->identifiers,
        .qos = message->qos < granted ? message->qos : granted,
        .retain = message->retain && (subscription->options & SUBSCRIBE_RETAIN_AS_PUBLISHED),
    };
}

/* Takes a message that has just been published. It is written at once, queued, or dropped under the
 * rules in backpressure.h. */
void sender_offer(struct session *session, struct publication *publication,
                  struct delivery_options options);

/* Queues a message whatever the limits are. It sends nothing, and writes no record. */
struct delivery *sender_enqueue(struct session *session, struct message *message,
                                struct delivery_options options);

/* Writes as much of the outbox as the client's window, the channel and the disk allow. */
void sender_pump(struct session *session);

/* The same, but it ignores the channel's water mark. It is for a connection that is about
 * to close. */
void sender_flush(struct session *session);

/* Takes the client's PUBACK, PUBREC or PUBCOMP. Returns false, and does nothing, if the delivery
 * with that packet id is waiting for another kind of answer. */
bool sender_acknowledged(struct session *session, const struct packet *packet);

/* Takes a delivery out of the outbox for good. */
void sender_remove(struct session *session, uint64_t number);

/* The same for one that expired while it waited, which is no sign of progress by the client. */
void sender_remove_expired(struct session *session, uint64_t number);

#endif
