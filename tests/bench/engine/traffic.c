/* The generator's connections: opening, watching, writing and closing them. See traffic.h. */
#include "engine/traffic_private.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct traffic *traffic_create(const struct venue *venue, struct problem *problem)
{
    const struct load *load = &venue->load;
    struct traffic *traffic = memory_zeroed(1, sizeof *traffic);
    traffic->venue = *venue;
    traffic->problem = problem;
    traffic->sender_count = load_senders(load);
    traffic->senders = memory_zeroed(traffic->sender_count, sizeof(struct sender));
    traffic->ready = memory_zeroed(traffic->sender_count, sizeof(size_t));
    traffic->subscribers = memory_zeroed(load_subscribers(load), sizeof(struct link));
    traffic->streams = memory_zeroed(load->connections, sizeof(struct stream));
    traffic->read_buffer = memory_zeroed(READ_SIZE, 1);
    stamper_init(&traffic->stamper, venue->run, load->payload);

    traffic->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    traffic->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    /* Edge-triggered, so the timer need never be read. It is the one event without a link. */
    struct epoll_event tick = {.events = EPOLLIN | EPOLLET, .data.ptr = NULL};
    if (traffic->epoll_fd < 0 || traffic->timer_fd < 0 ||
        epoll_ctl(traffic->epoll_fd, EPOLL_CTL_ADD, traffic->timer_fd, &tick) < 0)
        fatal("cannot set up epoll: %s", strerror(errno));
    return traffic;
}

void traffic_destroy(struct traffic *traffic)
{
    crowd_close(&traffic->sender_crowd);
    crowd_close(&traffic->subscriber_crowd);
    close(traffic->timer_fd);
    close(traffic->epoll_fd);
    for (size_t i = 0; i < traffic->venue.load.connections; i++)
        arrivals_free(&traffic->streams[i].arrivals);
    stamper_free(&traffic->stamper);
    free(traffic->read_buffer);
    free(traffic->streams);
    free(traffic->subscribers);
    free(traffic->ready);
    free(traffic->senders);
    free(traffic);
}

void traffic_fail(struct traffic *traffic, int error, const char *reason)
{
    if (traffic->error == 0)
        traffic->error = problem_set(traffic->problem, -error, "%s", reason);
}

void traffic_watch(struct traffic *traffic, struct link *link, uint32_t events)
{
    if (events == link->events)
        return;
    int operation = link->events == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    struct epoll_event event = {.events = events, .data.ptr = link};
    if (epoll_ctl(traffic->epoll_fd, events == 0 ? EPOLL_CTL_DEL : operation, link->client->fd,
                  &event) < 0)
        fatal("cannot watch a socket: %s", strerror(errno));
    link->events = events;
}

void traffic_flush(struct traffic *traffic, struct link *link)
{
    struct bytes *output = &link->client->output;
    if (bytes_size(output) == 0)
        return;
    ssize_t sent = send(link->client->fd, bytes_front(output), bytes_size(output),
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0)
        bytes_consume(output, (size_t)sent);
    else if (errno != EAGAIN)
        traffic_fail(traffic, -errno, client_explain(-errno));
    traffic_watch(traffic, link, bytes_size(output) > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void traffic_freeze(struct traffic *traffic, size_t subscriber, bool frozen)
{
    const struct load *load = &traffic->venue.load;
    traffic_watch(traffic, &traffic->subscribers[subscriber], frozen ? 0 : EPOLLIN);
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
        traffic->subscribers[i] = (struct link){.client = &crowd->clients[i], .index = i};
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
        sender->link = (struct link){.client = &crowd->clients[i], .index = i, .sends = true};
        venue_topic(&traffic->venue, i, sender->topic);
        sender->topic_size = strlen(sender->topic);
        traffic_watch(traffic, &sender->link, EPOLLIN);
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
        while (traffic_receive(traffic, &traffic->senders[i].link) > 0)
            continue;
        traffic_watch(traffic, &traffic->senders[i].link, 0);
    }
    crowd_close(&traffic->sender_crowd);
    traffic->senders_gone = true;
}

struct faults traffic_faults(const struct traffic *traffic)
{
    struct faults faults = traffic->faults;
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
