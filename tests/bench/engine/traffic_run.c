/* One phase of traffic: when each sender may send, and when the phase is over.
 *
 * The loop closes on deliveries: a sender has at most a window of messages that have not reached
 * all of their receivers. So a server that keeps its promises never has a reason to drop one. */
#include "engine/traffic_private.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum {
    EVENTS_PER_TURN = 64,
    LONGEST_WAIT_MS = 20,
    PACED_BYTES = 128 * 1024, /* in flight to one receiver at a fixed rate */
    PACED_MESSAGES = 1000,
};
#define NUDGE_AFTER (200 * MILLISECOND)

struct silence {
    uint64_t progress; /* traffic->progress when it began */
    int64_t since;
    bool nudged;
};

/* How many of a sender's messages its slowest present receiver has got past. */
static uint64_t count_arrived(const struct traffic *traffic, const struct sender *sender)
{
    const struct load *load = &traffic->venue.load;
    const struct stream *streams = &traffic->streams[sender->link.index];
    size_t count = load->shape == SHAPE_FAN_OUT ? load->connections : 1;
    uint64_t arrived = sender->sent;
    for (size_t i = 0; i < count; i++) {
        if (!streams[i].absent && streams[i].arrivals.next < arrived)
            arrived = streams[i].arrivals.next;
    }
    return arrived;
}

static uint64_t count_outstanding(const struct traffic *traffic, const struct sender *sender)
{
    uint64_t arrived = count_arrived(traffic, sender);
    if (traffic->senders_gone)
        return arrived < sender->acknowledged ? sender->acknowledged - arrived : 0;
    return sender->sent - (arrived < sender->acknowledged ? arrived : sender->acknowledged);
}

static bool all_have_arrived(const struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->sender_count; i++) {
        const struct sender *sender = &traffic->senders[i];
        if (sender->sent < sender->allowed || count_outstanding(traffic, sender) > 0)
            return false;
    }
    return true;
}

static void put_message(struct traffic *traffic, struct sender *sender)
{
    const struct load *load = &traffic->venue.load;
    struct bytes *output = &sender->link.client->output;
    struct mqtt_publish publish = {.topic = {(const uint8_t *)sender->topic, sender->topic_size},
                                   .qos = load->qos,
                                   .id = packet_id_of(sender->sent),
                                   .payload.size = load->payload};
    uint8_t *payload = load_protocol(load) == PROTOCOL_ECHO
                           ? bytes_extend(output, load->payload)
                           : mqtt_put_publish(output, load_version(load), &publish);
    stamp_write(&traffic->stamper, (struct stamp){(uint32_t)sender->link.index, sender->sent},
                payload);
    sender->sent++;
    traffic->tally->sent++;
    if (load->qos == 0)
        sender->acknowledged = sender->sent;
}

/* Everything that a sender may send goes out in one write. */
static void fill_windows(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->ready_count && !traffic->senders_gone; i++) {
        struct sender *sender = &traffic->senders[traffic->ready[i]];
        sender->is_ready = false;
        uint64_t in_flight = count_outstanding(traffic, sender);
        for (; in_flight < traffic->window && sender->sent < sender->allowed; in_flight++)
            put_message(traffic, sender);
        traffic_flush(traffic, &sender->link);
    }
    traffic->ready_count = 0;
}

/* A lost message and a stalled server look alike until a later message overtakes the lost one, so
 * each waiting sender sends one more. */
static void nudge(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->sender_count && !traffic->senders_gone; i++) {
        struct sender *sender = &traffic->senders[i];
        if (sender->acknowledged == sender->sent && count_outstanding(traffic, sender) > 0) {
            put_message(traffic, sender);
            traffic_flush(traffic, &sender->link);
        }
    }
}

static void give_up(struct traffic *traffic)
{
    uint64_t outstanding = 0;
    for (size_t i = 0; i < traffic->sender_count; i++)
        outstanding += count_outstanding(traffic, &traffic->senders[i]);
    traffic->faults.stalled = outstanding;
    traffic_fail(traffic, -ETIMEDOUT, "the server stopped answering");
}

static void watch_silence(struct traffic *traffic, struct silence *silence, int64_t now)
{
    int64_t length = now - silence->since;
    if (silence->progress != traffic->progress ||
        (length > MILLISECOND && all_have_arrived(traffic))) {
        *silence = (struct silence){traffic->progress, now, false};
        return;
    }
    if (length > traffic->tally->longest_silence)
        traffic->tally->longest_silence = length;
    if (length > NUDGE_AFTER && !silence->nudged) {
        silence->nudged = true;
        nudge(traffic);
    } else if (length > clock_from_seconds(traffic->venue.load.patience)) {
        give_up(traffic);
    }
}

/* Lets out the messages that are due, and sets the timer for the next. False after the last. */
static bool follow_timetable(struct traffic *traffic, int64_t now)
{
    struct timetable *timetable = &traffic->timetable;
    for (; timetable->released < timetable->total; timetable->released++) {
        int64_t due = timetable_due(timetable, timetable->released);
        if (due > now) {
            struct itimerspec timer = {.it_value = {due / SECOND, due % SECOND}};
            if (timerfd_settime(traffic->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL) < 0)
                fatal("cannot set a timer: %s", strerror(errno));
            return true;
        }
        struct sender *sender = &traffic->senders[timetable->released % traffic->sender_count];
        sender->allowed++;
        traffic_mark_ready(traffic, sender);
        histogram_add(&traffic->tally->lag, now - due);
    }
    return false;
}

/* False once the phase has nothing more to offer. */
static bool keep_offering(struct traffic *traffic, const struct phase *phase, int64_t now)
{
    if (phase->rate > 0)
        return follow_timetable(traffic, now);
    if (phase->messages > 0)
        return false;
    /* However late this thread runs, a phase with any time at all sends its first window. */
    if (now - traffic->timetable.start < clock_from_seconds(phase->seconds) ||
        (phase->seconds > 0 && traffic->tally->sent == 0))
        return true;
    for (size_t i = 0; i < traffic->sender_count; i++)
        traffic->senders[i].allowed = traffic->senders[i].sent;
    return false;
}

static void handle_events(struct traffic *traffic)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(traffic->epoll_fd, events, EVENTS_PER_TURN, LONGEST_WAIT_MS);
    if (count < 0 && errno != EINTR)
        fatal("cannot wait for events: %s", strerror(errno));
    for (int i = 0; i < count && traffic->error == 0; i++) {
        struct link *link = events[i].data.ptr;
        if (link == NULL)
            continue;
        ssize_t result = events[i].events == EPOLLOUT ? 0 : traffic_receive(traffic, link);
        if (result < 0)
            traffic_fail(traffic, (int)result, client_explain((int)result));
        else
            traffic_flush(traffic, link);
    }
}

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

static void begin_phase(struct traffic *traffic, const struct phase *phase)
{
    const struct load *load = &traffic->venue.load;
    traffic->window = choose_window(traffic, phase);
    traffic->timetable = (struct timetable){.start = clock_now()};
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
        traffic_mark_ready(traffic, sender);
    }
    for (size_t i = 0; i < load->connections; i++)
        traffic->streams[i].worst_latency = 0;

    /* A returning subscriber's first messages may have come with its CONNACK. */
    for (size_t i = 0; i < traffic->subscriber_crowd.count; i++) {
        if (traffic->subscribers[i].events != 0) {
            traffic_check_buffered(traffic, &traffic->subscribers[i]);
            traffic_flush(traffic, &traffic->subscribers[i]);
        }
    }
}

int traffic_run(struct traffic *traffic, const struct phase *phase, struct tally *tally)
{
    *tally = (struct tally){0};
    traffic->tally = tally;
    int64_t cpu_before = clock_thread_cpu();
    begin_phase(traffic, phase);
    struct silence silence = {traffic->progress, traffic->timetable.start, false};
    bool offering = true;
    while (traffic->error == 0) {
        int64_t now = clock_now();
        watch_silence(traffic, &silence, now);
        offering = offering && keep_offering(traffic, phase, now);
        fill_windows(traffic);
        if (!offering && (phase->abandon || all_have_arrived(traffic)))
            break;
        handle_events(traffic);
    }
    tally->elapsed = clock_now() - traffic->timetable.start;
    tally->generator_cpu = clock_thread_cpu() - cpu_before;
    traffic->tally = NULL;
    return traffic->error;
}
