/* The generator's connections: opening, watching, writing and closing them. See traffic.h. */
#include "engine/traffic_private.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* The timer and the eventfd only end a wait, and have no link. They are edge-triggered, so that
 * they need never be read. */
static void open_descriptors(struct driver *driver)
{
    struct epoll_event tick = {.events = EPOLLIN | EPOLLET, .data.ptr = NULL};
    driver->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    driver->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    driver->wake_fd = eventfd(0, EFD_CLOEXEC);
    if (driver->epoll_fd < 0 || driver->timer_fd < 0 || driver->wake_fd < 0 ||
        epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, driver->timer_fd, &tick) < 0 ||
        epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, driver->wake_fd, &tick) < 0)
        fatal("cannot set up epoll: %s", strerror(errno));
}

/* Gives the driver an equal part of the streams, and the links at both their ends. */
static void set_up_driver(struct traffic *traffic, size_t number)
{
    const struct load *load = &traffic->venue.load;
    struct driver *driver = &traffic->drivers[number];
    size_t first = load->connections * number / traffic->driver_count;
    size_t end = load->connections * (number + 1) / traffic->driver_count;
    driver->traffic = traffic;
    driver->first_stream = first;
    driver->stream_count = end - first;
    for (size_t i = first; i < end && i < traffic->sender_count; i++) {
        traffic->senders[i].link = (struct link){.driver = driver, .index = i, .sends = true};
        driver->senders = &traffic->senders[first];
        driver->sender_count++;
    }
    for (size_t i = first; i < end && i < load_subscribers(load); i++)
        traffic->subscribers[i] = (struct link){.driver = driver, .index = i};
    driver->ready = memory_zeroed(driver->sender_count, sizeof(struct sender *));
    driver->read_buffer = memory_zeroed(READ_SIZE, 1);
    open_descriptors(driver);
}

struct traffic *traffic_create(const struct venue *venue, size_t threads, struct problem *problem)
{
    const struct load *load = &venue->load;
    struct traffic *traffic = memory_zeroed(1, sizeof *traffic);
    traffic->venue = *venue;
    traffic->problem = problem;
    traffic->sender_count = load_senders(load);
    traffic->senders = memory_zeroed(traffic->sender_count, sizeof(struct sender));
    traffic->subscribers = memory_zeroed(load_subscribers(load), sizeof(struct link));
    traffic->streams = memory_zeroed(load->connections, sizeof(struct stream));
    stamper_init(&traffic->stamper, venue->run, load->payload);

    traffic->driver_count = load_threads(load, threads);
    traffic->follower_count = load->shape == SHAPE_FAN_OUT ? traffic->driver_count - 1 : 0;
    traffic->drivers = memory_zeroed(traffic->driver_count, sizeof(struct driver));
    for (size_t i = 0; i < traffic->driver_count; i++)
        set_up_driver(traffic, i);
    return traffic;
}

void traffic_destroy(struct traffic *traffic)
{
    crowd_close(&traffic->sender_crowd);
    crowd_close(&traffic->subscriber_crowd);
    for (size_t i = 0; i < traffic->driver_count; i++) {
        struct driver *driver = &traffic->drivers[i];
        close(driver->wake_fd);
        close(driver->timer_fd);
        close(driver->epoll_fd);
        free(driver->read_buffer);
        free(driver->ready);
    }
    for (size_t i = 0; i < traffic->venue.load.connections; i++)
        arrivals_free(&traffic->streams[i].arrivals);
    stamper_free(&traffic->stamper);
    free(traffic->drivers);
    free(traffic->streams);
    free(traffic->subscribers);
    free(traffic->senders);
    free(traffic);
}

bool traffic_fail(struct traffic *traffic, int error, const char *reason)
{
    int none = 0;
    if (!atomic_compare_exchange_strong(&traffic->error, &none, error))
        return false;
    problem_set(traffic->problem, -error, "%s", reason);
    return true;
}

void link_watch(struct link *link, uint32_t events)
{
    if (events == link->events)
        return;
    int operation = link->events == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    struct epoll_event event = {.events = events, .data.ptr = link};
    if (epoll_ctl(link->driver->epoll_fd, events == 0 ? EPOLL_CTL_DEL : operation, link->client->fd,
                  &event) < 0)
        fatal("cannot watch a socket: %s", strerror(errno));
    link->events = events;
}

void link_flush(struct link *link)
{
    struct bytes *output = &link->client->output;
    if (bytes_size(output) == 0)
        return;
    ssize_t sent = send(link->client->fd, bytes_front(output), bytes_size(output),
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0)
        bytes_consume(output, (size_t)sent);
    else if (errno != EAGAIN)
        traffic_fail(link->driver->traffic, -errno, client_explain(-errno));
    link_watch(link, bytes_size(output) > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void traffic_freeze(struct traffic *traffic, size_t subscriber, bool frozen)
{
    const struct load *load = &traffic->venue.load;
    link_watch(&traffic->subscribers[subscriber], frozen ? 0 : EPOLLIN);
    size_t streams = load->shape == SHAPE_FAN_IN ? load->connections : 1;
    for (size_t i = 0; i < streams; i++)
        traffic->streams[subscriber + i].absent = frozen;
}

static int connect_subscribers(struct traffic *traffic, enum role role)
{
    struct crowd *crowd = &traffic->subscriber_crowd;
    size_t count = load_subscribers(&traffic->venue.load);
    int result = crowd_open(crowd, &traffic->venue, role, count, traffic->problem);
    for (size_t i = 0; result == 0 && i < count; i++) {
        traffic->subscribers[i].client = &crowd->clients[i];
        traffic_freeze(traffic, i, false);
    }
    return result;
}

int traffic_connect(struct traffic *traffic)
{
    struct crowd *crowd = &traffic->sender_crowd;
    int result = connect_subscribers(traffic, ROLE_SUBSCRIBER);
    if (result == 0)
        result = crowd_open(crowd, &traffic->venue, ROLE_SENDER, traffic->sender_count,
                            traffic->problem);
    for (size_t i = 0; result == 0 && i < traffic->sender_count; i++) {
        struct sender *sender = &traffic->senders[i];
        sender->link.client = &crowd->clients[i];
        venue_topic(&traffic->venue, i, sender->topic);
        sender->topic_size = strlen(sender->topic);
        link_watch(&sender->link, EPOLLIN);
    }
    return result;
}

/* Waits for the broker to close its side: only then is the subscriber certain to count as away. */
static int disconnect(struct client *client)
{
    static const uint8_t goodbye[] = {MQTT_DISCONNECT << 4, 0};
    struct mqtt_packet packet;
    bytes_append(&client->output, goodbye, sizeof goodbye);
    int result = client_flush(client);
    if (result < 0)
        return result;
    result = client_await(client, MQTT_DISCONNECT, &packet);
    return result == -ECONNRESET ? 0 : result;
}

int traffic_subscribers_leave(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->subscriber_crowd.count; i++) {
        traffic_freeze(traffic, i, true);
        int result = disconnect(traffic->subscribers[i].client);
        if (result < 0)
            traffic_fail(traffic, result, client_explain(result));
    }
    crowd_close(&traffic->subscriber_crowd);
    return traffic->error;
}

int traffic_subscribers_return(struct traffic *traffic, const struct address *address)
{
    traffic->venue.address = *address;
    return connect_subscribers(traffic, ROLE_RETURNING_SUBSCRIBER);
}

void traffic_senders_leave(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->sender_count; i++) {
        while (link_receive(&traffic->senders[i].link) > 0)
            continue;
        link_watch(&traffic->senders[i].link, 0);
    }
    crowd_close(&traffic->sender_crowd);
    traffic->senders_gone = true;
}

struct faults traffic_faults(const struct traffic *traffic)
{
    struct faults faults = {0};
    for (size_t i = 0; i < traffic->driver_count; i++) {
        const struct faults *part = &traffic->drivers[i].faults;
        faults.duplicated += part->duplicated;
        faults.reordered += part->reordered;
        faults.corrupted += part->corrupted;
        faults.stalled += part->stalled;
    }
    for (size_t i = 0; i < traffic->venue.load.connections; i++)
        faults.lost += traffic->streams[i].arrivals.missing;
    return faults;
}

unsigned traffic_granted_qos(const struct traffic *traffic)
{
    return traffic->subscriber_crowd.granted_qos;
}

uint64_t traffic_acknowledged(const struct traffic *traffic)
{
    uint64_t total = 0;
    for (size_t i = 0; i < traffic->sender_count; i++)
        total += traffic->senders[i].acknowledged;
    return total;
}

int64_t traffic_worst_latency(const struct traffic *traffic, size_t stream)
{
    return traffic->streams[stream].worst_latency;
}

uint64_t traffic_received(const struct traffic *traffic, size_t stream)
{
    const struct arrivals *arrivals = &traffic->streams[stream].arrivals;
    return arrivals->next - arrivals->missing;
}
