/* The way out: from a matched subscription, through the session's outbox, to the encoder. Home loop
 * only. Nothing here publishes or closes a connection, so it is safe in the middle of routing. */
#ifndef CORE_SESSION_SENDER_H
#define CORE_SESSION_SENDER_H

#include "core/session/session.h"

/* The lower of the two QoS [MQTT-3.8.4-8], and RETAIN only if asked for [MQTT-3.3.1-12]. */
static inline struct terms sender_terms(const struct subscription *subscription,
                                        const struct message *message)
{
    const uint8_t granted = subscription->options & SUBSCRIBE_QOS;
    return (struct terms){
        .identifiers = subscription->identifiers,
        .qos = message->qos < granted ? message->qos : granted,
        .retain = message->retain && (subscription->options & SUBSCRIBE_RETAIN_AS_PUBLISHED),
    };
}

/* A live message: writes it, queues it, or drops it under the rules in pressure.h. */
void sender_offer(struct session *session, struct publication *publication, struct terms terms);

/* Queues a message whatever the limits, and sends nothing yet. */
struct delivery *sender_enqueue(struct session *session, struct message *message,
                                struct terms terms);

/* Gives the newest delivery a record of its own, if the session is stored. The same record takes it
 * out of a group's queue, unless `group_key` is 0. */
void sender_log_newest(struct session *session, uint64_t group_key, uint64_t group_number);

/* Writes as much of the outbox as the window, the channel and the disk allow. */
void sender_pump(struct session *session);

/* The same without regard to the channel's water mark, for a connection about to close. */
void sender_flush(struct session *session);

/* A PUBACK, PUBREC or PUBCOMP. */
void sender_acknowledged(struct session *session, const struct packet *packet);

/* Takes a delivery out for good. */
void sender_remove(struct session *session, uint64_t number);

#endif
