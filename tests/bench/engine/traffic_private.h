/* The generator's state, shared by its three files: traffic.c keeps the connections, traffic_run.c
 * sends and keeps time, and traffic_receive.c checks what comes back. */
#ifndef TRAFFIC_PRIVATE_H
#define TRAFFIC_PRIVATE_H

#include "engine/arrivals.h"
#include "engine/stamp.h"
#include "engine/traffic.h"

enum {
    READ_SIZE = 256 * 1024
};

/* A socket in the epoll set. An echo client's link both sends and receives. */
struct link {
    struct client *client;
    size_t index; /* among the senders, or among the subscribers */
    bool sends;
    uint32_t events; /* those asked of epoll; 0 when not in the set */
};

/* The counts run on from phase to phase. */
struct sender {
    struct link link;
    uint64_t sent;
    uint64_t acknowledged;
    uint64_t allowed;     /* it may send until `sent` reaches this */
    uint64_t phase_first; /* `sent` when the phase began */
    bool is_ready;        /* it is on the ready list */
    size_t topic_size;
    char topic[TOPIC_SIZE];
};

/* The messages from one sender to one receiver. Every shape has `connections` of them. */
struct stream {
    struct arrivals arrivals;
    bool absent; /* its receiver is frozen or away */
    int64_t worst_latency;
};

/* Message number n of a paced phase is due at start + n * interval, from sender n % senders. */
struct timetable {
    int64_t start;
    double interval; /* 0 when the phase is not paced */
    uint64_t released;
    uint64_t total;
};

struct traffic {
    struct venue venue;
    struct problem *problem;
    int error; /* once set, the run is over */
    int epoll_fd;
    int timer_fd;
    struct stamper stamper;

    struct crowd sender_crowd;
    struct crowd subscriber_crowd;
    struct sender *senders;
    size_t sender_count;
    struct link *subscribers;
    struct stream *streams;
    bool senders_gone;

    size_t *ready; /* senders that may have something to send */
    size_t ready_count;

    struct timetable timetable;
    size_t window;
    struct tally *tally;
    struct faults faults;
    uint64_t progress; /* grows with every new delivery and acknowledgement */
    int64_t read_time; /* when the bytes being checked were read */
    uint8_t *read_buffer;
};

/* Ends the run. `error` is a negative errno. */
void traffic_fail(struct traffic *traffic, int error, const char *reason);
void traffic_watch(struct traffic *traffic, struct link *link, uint32_t events);
void traffic_flush(struct traffic *traffic, struct link *link);

/* Reads once and checks what came. Returns the bytes read, 0 for none, or a negative errno. */
ssize_t traffic_receive(struct traffic *traffic, struct link *link);

/* Checks the whole messages in the link's own input buffer. */
void traffic_check_buffered(struct traffic *traffic, struct link *link);

static inline void traffic_mark_ready(struct traffic *traffic, struct sender *sender)
{
    if (!sender->is_ready)
        traffic->ready[traffic->ready_count++] = sender->link.index;
    sender->is_ready = true;
}

static inline int64_t timetable_due(const struct timetable *timetable, uint64_t number)
{
    return timetable->start + (int64_t)((double)number * timetable->interval);
}

static inline uint16_t packet_id_of(uint64_t sequence)
{
    return (uint16_t)(sequence % MQTT_PACKET_IDS + 1);
}

#endif
