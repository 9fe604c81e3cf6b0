/* One driver's part of a phase: when each of its senders may send, and when its part is over.
 *
 * The loop closes on deliveries: a sender has at most a window of messages that have not reached
 * all of their receivers. So a server that keeps its promises never has a reason to drop one. */
#include "engine/traffic_private.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

enum {
    EVENTS_PER_TURN = 64,
    LONGEST_WAIT_MS = 20,
};
#define NUDGE_AFTER (200 * MILLISECOND)

struct silence {
    uint64_t progress; /* what count_progress gave when it began */
    int64_t since;
    bool nudged;
};

static uint64_t lesser(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/* How many messages the slowest present receiver of these streams has got past. */
static uint64_t find_slowest(const struct stream *streams, size_t count)
{
    uint64_t arrived = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (!streams[i].absent)
            arrived = lesser(arrived, streams[i].arrivals.next);
    }
    return arrived;
}

/* The same for all of a sender's receivers, whichever drivers own them. */
static uint64_t count_arrived(const struct sender *sender)
{
    const struct driver *driver = sender->link.driver;
    const struct traffic *traffic = driver->traffic;
    size_t count = traffic->venue.load.shape == SHAPE_FAN_OUT ? driver->stream_count : 1;
    uint64_t arrived = find_slowest(&traffic->streams[sender->link.index], count);
    for (size_t i = 1; i <= traffic->follower_count; i++)
        arrived = lesser(arrived, traffic->drivers[i].shared_arrived);
    return lesser(arrived, sender->sent);
}

static uint64_t count_outstanding(const struct sender *sender)
{
    uint64_t done = lesser(count_arrived(sender), sender->acknowledged);
    bool senders_gone = sender->link.driver->traffic->senders_gone;
    return (senders_gone ? sender->acknowledged : sender->sent) - done;
}

static uint64_t count_progress(const struct driver *driver)
{
    uint64_t progress = driver->progress;
    for (size_t i = 1; i <= driver->traffic->follower_count; i++)
        progress += driver->traffic->drivers[i].shared_progress;
    return progress;
}

static bool all_have_arrived(const struct driver *driver)
{
    for (size_t i = 0; i < driver->sender_count; i++) {
        const struct sender *sender = &driver->senders[i];
        if (sender->sent < sender->allowed || count_outstanding(sender) > 0)
            return false;
    }
    return true;
}

static void put_message(struct driver *driver, struct sender *sender)
{
    const struct load *load = &driver->traffic->venue.load;
    struct bytes *output = &sender->link.client->output;
    struct mqtt_publish publish = {.topic = {(const uint8_t *)sender->topic, sender->topic_size},
                                   .qos = load->qos,
                                   .id = packet_id_of(sender->sent),
                                   .payload.size = load->payload};
    uint8_t *payload = load_protocol(load) == PROTOCOL_ECHO
                           ? bytes_extend(output, load->payload)
                           : mqtt_put_publish(output, load_version(load), &publish);
    stamp_write(&driver->traffic->stamper,
                (struct stamp){(uint32_t)sender->link.index, sender->sent}, payload);
    sender->sent++;
    atomic_store_explicit(&sender->shared_sent, sender->sent, memory_order_release);
    driver->tally.sent++;
    if (load->qos == 0)
        sender->acknowledged = sender->sent;
}

/* Everything that a sender may send goes out in one write. */
static void fill_windows(struct driver *driver)
{
    const struct traffic *traffic = driver->traffic;
    for (size_t i = 0; i < driver->ready_count && !traffic->senders_gone; i++) {
        struct sender *sender = driver->ready[i];
        sender->is_ready = false;
        uint64_t in_flight = count_outstanding(sender);
        for (; in_flight < traffic->window && sender->sent < sender->allowed; in_flight++)
            put_message(driver, sender);
        link_flush(&sender->link);
    }
    driver->ready_count = 0;
}

/* A lost message and a stalled server look alike until a later message overtakes the lost one, so
 * each waiting sender sends one more. */
static void nudge(struct driver *driver)
{
    for (size_t i = 0; i < driver->sender_count && !driver->traffic->senders_gone; i++) {
        struct sender *sender = &driver->senders[i];
        if (sender->acknowledged == sender->sent && count_outstanding(sender) > 0) {
            put_message(driver, sender);
            link_flush(&sender->link);
        }
    }
}

static void watch_silence(struct driver *driver, struct silence *silence, int64_t now)
{
    int64_t length = now - silence->since;
    uint64_t progress = count_progress(driver);
    if (silence->progress != progress || (length > MILLISECOND && all_have_arrived(driver))) {
        *silence = (struct silence){progress, now, false};
        return;
    }
    if (length > driver->tally.longest_silence)
        driver->tally.longest_silence = length;
    if (length > NUDGE_AFTER && !silence->nudged) {
        silence->nudged = true;
        nudge(driver);
    } else if (length > clock_from_seconds(driver->traffic->venue.load.patience)) {
        traffic_fail(driver->traffic, -ETIMEDOUT, "the server stopped answering");
    }
}

/* Lets out the messages that are due, and sets the timer for the next. False after the last.
 * All drivers follow one timetable, and each passes over the turns of the others' senders. */
static bool follow_timetable(struct driver *driver, int64_t now)
{
    const struct traffic *traffic = driver->traffic;
    for (;; driver->released++) {
        struct sender *sender = &driver->senders[driver->released % driver->sender_count];
        uint64_t round = driver->released / driver->sender_count;
        uint64_t number = round * traffic->sender_count + sender->link.index;
        if (number >= traffic->timetable.total)
            return false;
        int64_t due = timetable_due(&traffic->timetable, number);
        if (due > now) {
            struct itimerspec timer = {.it_value = clock_to_timespec(due)};
            if (timerfd_settime(driver->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL) < 0)
                fatal("cannot set a timer: %s", strerror(errno));
            return true;
        }
        sender->allowed++;
        sender_mark_ready(sender);
        histogram_add(&driver->tally.lag, now - due);
    }
}

/* False once the phase has nothing more to offer. */
static bool keep_offering(struct driver *driver, int64_t now)
{
    const struct phase *phase = &driver->traffic->phase;
    if (phase->rate > 0)
        return follow_timetable(driver, now);
    if (phase->messages > 0)
        return false;
    /* However late this thread runs, a phase with any time at all sends its first window. */
    if (now - driver->traffic->timetable.start < clock_from_seconds(phase->seconds) ||
        (phase->seconds > 0 && driver->tally.sent == 0))
        return true;
    for (size_t i = 0; i < driver->sender_count; i++)
        driver->senders[i].allowed = driver->senders[i].sent;
    return false;
}

static void handle_events(struct driver *driver)
{
    struct traffic *traffic = driver->traffic;
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(driver->epoll_fd, events, EVENTS_PER_TURN, LONGEST_WAIT_MS);
    if (count < 0 && errno != EINTR)
        fatal("cannot wait for events: %s", strerror(errno));
    for (int i = 0; i < count && traffic->error == 0; i++) {
        struct link *link = events[i].data.ptr;
        if (link == NULL)
            continue;
        ssize_t result = events[i].events == EPOLLOUT ? 0 : link_receive(link);
        if (result < 0)
            traffic_fail(traffic, (int)result, client_explain((int)result));
        else
            link_flush(link);
    }
}

static void wake(const struct driver *driver)
{
    if (eventfd_write(driver->wake_fd, 1) < 0)
        fatal("cannot wake a thread: %s", strerror(errno));
}

static void send_and_receive(struct driver *driver)
{
    struct traffic *traffic = driver->traffic;
    struct silence silence = {count_progress(driver), traffic->timetable.start, false};
    bool offering = true;
    while (traffic->error == 0) {
        int64_t now = clock_now();
        watch_silence(driver, &silence, now);
        offering = offering && keep_offering(driver, now);
        if (traffic->follower_count > 0) /* one of them may have opened the window */
            sender_mark_ready(&driver->senders[0]);
        fill_windows(driver);
        if (!offering && (traffic->phase.abandon || all_have_arrived(driver)))
            break;
        handle_events(driver);
    }
    /* One driver gives up for all. The messages of one that still had answers are not stalled. */
    for (size_t i = 0; traffic->error == -ETIMEDOUT && silence.nudged && i < driver->sender_count;
         i++)
        driver->faults.stalled += count_outstanding(&driver->senders[i]);

    traffic->followers_may_stop = true;
    for (size_t i = 1; i <= traffic->follower_count; i++)
        wake(&traffic->drivers[i]);
}

void driver_report(struct driver *follower)
{
    const struct traffic *traffic = follower->traffic;
    uint64_t arrived =
        find_slowest(&traffic->streams[follower->first_stream], follower->stream_count);
    follower->shared_progress = follower->progress;
    if (atomic_exchange(&follower->shared_arrived, arrived) != arrived)
        wake(&traffic->drivers[0]);
}

static void follow(struct driver *follower)
{
    while (follower->traffic->error == 0 && !follower->traffic->followers_may_stop) {
        handle_events(follower);
        driver_report(follower);
    }
}

void driver_run(struct driver *driver)
{
    int64_t cpu_before = clock_thread_cpu();
    if (driver->sender_count > 0)
        send_and_receive(driver);
    else
        follow(driver);
    driver->tally.generator_cpu = clock_thread_cpu() - cpu_before;
}
