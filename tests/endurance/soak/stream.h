/* The model's book-keeping. A stream is one publisher's numbered messages, with what became of each
 * and how often each arrived. It fails when those two disagree with the broker's promises. */
#ifndef SOAK_STREAM_H
#define SOAK_STREAM_H

#include "soak/world.h"

enum {
    STREAM_LENGTH = 4000,
    STREAM_AUDIENCES = 2, /* at most; a shared group is one audience */
};

enum fate {
    FATE_SENT,
    FATE_RELEASED, /* QoS 2: accepted, and the PUBCOMP is still to come */
    FATE_ACCEPTED,
    FATE_REFUSED,
};

struct entry {
    enum fate fate;
    bool was_resent; /* so the broker may have taken an earlier copy, whatever it says now */
    int64_t first_sent_at;
    uint32_t arrivals[STREAM_AUDIENCES];
};

struct stream {
    const char *root, *name; /* the topic is ROOT/ROUND/NAME */
    size_t audiences;
    int delay_ms;
    uint8_t qos;
    bool is_retained, is_ordered;

    const char *topic;
    struct entry *entries;
    size_t count;
    size_t first_open;                    /* all before it are accepted or refused */
    size_t newest_seen[STREAM_AUDIENCES]; /* among those that were sent once */
};

void stream_begin(struct stream *stream);

/* Sends the next message. */
void stream_send(struct stream *stream, struct peer *publisher);

/* After a reconnection: sends again all that is not finished [MQTT-4.4.0-1]. */
void stream_resend(struct stream *stream, struct peer *publisher);

/* Takes the broker's PUBACK, PUBREC or PUBCOMP. */
void stream_answered(struct stream *stream, struct peer *publisher, const struct received *answer);

void stream_arrived(struct stream *stream, size_t audience, const struct received *message);

/* What is still owed, in words, or NULL if every message is answered and has arrived. */
const char *stream_debt(const struct stream *stream);

/* Once nothing is owed: checks the topic's retained message, which may be NULL. */
void stream_check_retained(const struct stream *stream, const struct received *message);

#endif
