/* The load generator: it drives all the senders and receivers of a load, and checks every delivery.
 * A run is a series of phases on the same connections. Each phase ends only when all that was sent
 * has arrived, so that what a server spent between two phases belongs to exactly the deliveries
 * counted. One thread calls these functions, and any others exist only inside traffic_run. */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include "engine/crowd.h"

struct phase {
    double seconds;
    uint64_t messages; /* per sender; if set, the phase is this long instead */
    double rate;       /* deliveries a second, on a timetable; 0: as fast as the window allows */
    bool abandon;      /* return when the time is up, with messages still in flight */
};

/* What one phase saw. Times are in nanoseconds. */
struct tally {
    uint64_t sent;
    uint64_t delivered;
    int64_t elapsed;
    int64_t generator_cpu; /* of all its threads */
    int64_t busiest_thread_cpu;
    int64_t longest_silence;  /* with messages outstanding */
    struct histogram latency; /* at a fixed rate: arrival minus the time in the timetable */
    struct histogram lag;     /* at a fixed rate: how late the generator itself was */
};

/* What went wrong in all phases so far. */
struct faults {
    uint64_t lost;
    uint64_t duplicated;
    uint64_t reordered;
    uint64_t corrupted;
    uint64_t stalled; /* still outstanding when patience ran out */
};

struct traffic;

/* Functions that return int give 0 or a negative errno, with the reason in the `problem` that
 * traffic_create was given. Loss, duplication and disorder are counted and do not end a phase. */
struct traffic *traffic_create(const struct venue *venue, size_t threads, struct problem *problem);
int traffic_connect(struct traffic *traffic);
int traffic_run(struct traffic *traffic, const struct phase *phase, struct tally *tally);
void traffic_destroy(struct traffic *traffic);

struct faults traffic_faults(const struct traffic *traffic);
unsigned traffic_granted_qos(const struct traffic *traffic);
uint64_t traffic_acknowledged(const struct traffic *traffic);

/* Streams are numbered like the load's `connections`. */
int64_t traffic_worst_latency(const struct traffic *traffic, size_t stream);
uint64_t traffic_received(const struct traffic *traffic, size_t stream);

/* A frozen subscriber keeps its connection but does not read, and senders do not wait for it. */
void traffic_freeze(struct traffic *traffic, size_t subscriber, bool frozen);

/* The subscribers disconnect, and later return to their stored sessions, perhaps on a new port. */
int traffic_subscribers_leave(struct traffic *traffic);
int traffic_subscribers_return(struct traffic *traffic, const struct address *address);

/* After the server has died: reads the last acknowledgements and closes the senders. From here on
 * the subscribers are owed what was acknowledged, and no more. */
void traffic_senders_leave(struct traffic *traffic);

#endif
