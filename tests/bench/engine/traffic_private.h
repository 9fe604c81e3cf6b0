/* The generator's state, shared by its four files: traffic.c keeps the connections, traffic_phase.c
 * starts a phase's threads and adds up what they saw, traffic_run.c sends and keeps time, and
 * traffic_receive.c checks what comes back.
 *
 * Each thread runs one driver, which owns a range of the streams with their senders and receivers.
 * During a phase a driver changes only what it owns, and `struct traffic` is read-only but for its
 * atomic fields. Between phases there are no threads, and the caller owns everything.
 *
 * A fan-out has one sender, which the first driver owns. The other drivers are its followers: they
 * only receive, and tell it how far their subscribers have got. */
#ifndef TRAFFIC_PRIVATE_H
#define TRAFFIC_PRIVATE_H

#include "engine/arrivals.h"
#include "engine/stamp.h"
#include "engine/traffic.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    READ_SIZE = 256 * 1024
};

/* A socket in a driver's epoll set. An echo client's link both sends and receives. */
struct link {
    struct driver *driver;
    struct client *client;
    size_t index; /* among the senders, or among the subscribers */
    bool sends;
    uint32_t events; /* those asked of epoll; 0 when not in the set */
};

/* The counts run on from phase to phase. */
struct sender {
    struct link link;
    uint64_t sent;
    _Atomic uint64_t shared_sent; /* the same, for receivers on any thread */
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
    uint64_t total;
};

struct driver {
    struct traffic *traffic;
    pthread_t thread;
    int epoll_fd;
    int timer_fd;
    int wake_fd; /* an eventfd, through which another driver ends this one's wait */

    size_t first_stream;
    size_t stream_count;
    struct sender *senders; /* its own part of traffic->senders */
    size_t sender_count;    /* 0 for a follower */
    struct sender **ready;  /* those that may have something to send */
    size_t ready_count;

    uint64_t released; /* how many of its own messages the timetable has let out */
    uint64_t progress; /* grows with every new delivery and acknowledgement */
    int64_t read_time; /* when the bytes being checked were read */
    uint8_t *read_buffer;
    struct faults faults;
    struct tally tally;

    /* A follower writes these after each turn, for the first driver to read. */
    _Atomic uint64_t shared_progress;
    _Atomic uint64_t shared_arrived; /* how many messages its slowest subscriber has got past */
};

struct traffic {
    struct venue venue;
    struct problem *problem; /* written only by the thread that sets `error` */
    atomic_int error;        /* once set, the run is over */
    struct stamper stamper;

    struct crowd sender_crowd;
    struct crowd subscriber_crowd;
    struct sender *senders;
    size_t sender_count;
    struct link *subscribers;
    struct stream *streams;
    bool senders_gone;

    struct driver *drivers;
    size_t driver_count;
    size_t follower_count; /* in a fan-out, all drivers but the first; otherwise 0 */

    struct phase phase;
    struct timetable timetable;
    size_t window;
    pthread_barrier_t start_line;
    atomic_bool followers_may_stop;
};

/* Ends the run. `error` is a negative errno. False if an earlier failure had ended it already. */
bool traffic_fail(struct traffic *traffic, int error, const char *reason);

void link_watch(struct link *link, uint32_t events);
void link_flush(struct link *link);

/* Reads once and checks what came. Returns the bytes read, 0 for none, or a negative errno. */
ssize_t link_receive(struct link *link);

/* Checks the whole messages in the link's own input buffer. */
void link_check_buffered(struct link *link);

/* Plays the driver's part of traffic->phase, on the calling thread. */
void driver_run(struct driver *driver);

/* Brings a follower's shared fields up to date. */
void driver_report(struct driver *follower);

static inline void sender_mark_ready(struct sender *sender)
{
    struct driver *driver = sender->link.driver;
    if (!sender->is_ready)
        driver->ready[driver->ready_count++] = sender;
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
