/* One phase as a whole: sets its terms, runs each driver on a thread, and adds up what they saw.
 * The caller's thread runs the first driver, so a generator with one driver starts no thread. */
#include "engine/traffic_private.h"

#include <math.h>
#include <string.h>

enum {
    PACED_BYTES = 128 * 1024, /* in flight to one receiver at a fixed rate */
    PACED_MESSAGES = 1000,
};

/* A timetable must not wait for answers, so its window is as wide as a server's queues allow. */
static size_t choose_window(const struct traffic *traffic, const struct phase *phase)
{
    const struct load *load = &traffic->venue.load;
    size_t window = load->window;
    if (phase->rate > 0) {
        size_t sharers = load->shape == SHAPE_FAN_IN ? load->connections : 1;
        size_t room = PACED_BYTES / (load->payload + TOPIC_SIZE);
        room = (room < PACED_MESSAGES ? room : PACED_MESSAGES) / sharers;
        window = room > window ? room : window;
    }
    size_t quota = traffic->sender_crowd.receive_maximum; /* [MQTT-3.3.4-7] */
    return load->qos > 0 && quota < window ? quota : window;
}

static void set_terms(struct traffic *traffic, const struct phase *phase)
{
    const struct load *load = &traffic->venue.load;
    traffic->phase = *phase;
    traffic->window = choose_window(traffic, phase);
    traffic->followers_may_stop = false;
    traffic->timetable = (struct timetable){0};
    if (phase->rate > 0) {
        double publishes = phase->rate * (double)traffic->sender_count / (double)load->connections;
        traffic->timetable.interval = 1e9 / publishes;
        traffic->timetable.total = (uint64_t)ceil(publishes * phase->seconds);
    }
    bool endless = phase->rate == 0 && phase->messages == 0;
    for (size_t i = 0; i < traffic->sender_count; i++) {
        struct sender *sender = &traffic->senders[i];
        sender->phase_first = sender->sent;
        sender->allowed = endless ? UINT64_MAX : sender->sent + phase->messages;
        sender_mark_ready(sender);
    }
    for (size_t i = 0; i < load->connections; i++)
        traffic->streams[i].worst_latency = 0;
}

static void prepare_drivers(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->driver_count; i++) {
        traffic->drivers[i].tally = (struct tally){0};
        traffic->drivers[i].released = 0;
    }
    /* A returning subscriber's first messages may have come with its CONNACK. */
    for (size_t i = 0; i < traffic->subscriber_crowd.count; i++) {
        if (traffic->subscribers[i].events != 0) {
            link_check_buffered(&traffic->subscribers[i]);
            link_flush(&traffic->subscribers[i]);
        }
    }
    for (size_t i = 1; i <= traffic->follower_count; i++)
        driver_report(&traffic->drivers[i]);
}

static void *driver_main(void *context)
{
    struct driver *driver = context;
    pthread_barrier_wait(&driver->traffic->start_line);
    driver_run(driver);
    return NULL;
}

/* The clock starts once all threads exist, so that making them is charged to no server. */
static void run_drivers(struct traffic *traffic)
{
    int result = pthread_barrier_init(&traffic->start_line, NULL, (unsigned)traffic->driver_count);
    for (size_t i = 1; result == 0 && i < traffic->driver_count; i++) {
        struct driver *driver = &traffic->drivers[i];
        result = pthread_create(&driver->thread, NULL, driver_main, driver);
    }
    if (result != 0)
        fatal("cannot start the generator's threads: %s", strerror(result));
    traffic->timetable.start = clock_now();
    driver_main(&traffic->drivers[0]);
    for (size_t i = 1; i < traffic->driver_count; i++)
        pthread_join(traffic->drivers[i].thread, NULL);
    pthread_barrier_destroy(&traffic->start_line);
}

static void add_tally(struct tally *sum, const struct tally *part)
{
    sum->sent += part->sent;
    sum->delivered += part->delivered;
    sum->generator_cpu += part->generator_cpu;
    if (part->generator_cpu > sum->busiest_thread_cpu)
        sum->busiest_thread_cpu = part->generator_cpu;
    if (part->longest_silence > sum->longest_silence)
        sum->longest_silence = part->longest_silence;
    histogram_merge(&sum->latency, &part->latency);
    histogram_merge(&sum->lag, &part->lag);
}

int traffic_run(struct traffic *traffic, const struct phase *phase, struct tally *tally)
{
    set_terms(traffic, phase);
    prepare_drivers(traffic);
    run_drivers(traffic);
    *tally = (struct tally){.elapsed = clock_now() - traffic->timetable.start};
    for (size_t i = 0; i < traffic->driver_count; i++)
        add_tally(tally, &traffic->drivers[i].tally);
    return traffic->error;
}
