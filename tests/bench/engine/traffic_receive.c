/* Checks what comes back: every byte of every delivery, its place in the sequence, and every
 * acknowledgement. Messages are checked where recv put them; only a cut-off one is copied. */
#include "engine/traffic_private.h"

#include <errno.h>
#include <string.h>

/* After a damaged message nothing on that connection can be trusted, not even where it ends. */
static void fail_corrupted(const struct link *link, const char *reason)
{
    if (traffic_fail(link->driver->traffic, -EBADMSG, reason))
        link->driver->faults.corrupted++;
}

/* The clock starts when the message was due, not when it was sent: a server that holds the sender
 * back is charged for every message that it kept waiting. */
static void take_latency(struct driver *driver, struct stream *stream, struct stamp stamp)
{
    const struct traffic *traffic = driver->traffic;
    uint64_t first = traffic->senders[stamp.sender].phase_first;
    if (stamp.sequence < first)
        return;
    uint64_t number = (stamp.sequence - first) * traffic->sender_count + stamp.sender;
    int64_t latency = driver->read_time - timetable_due(&traffic->timetable, number);
    if (number >= traffic->timetable.total || latency < 0)
        return; /* a nudge, which went out ahead of the timetable */
    histogram_add(&driver->tally.latency, latency);
    if (latency > stream->worst_latency)
        stream->worst_latency = latency;
}

static bool is_meant_for(const struct traffic *traffic, const struct link *link, struct stamp stamp)
{
    enum shape shape = traffic->venue.load.shape;
    return stamp.sender < traffic->sender_count &&
           stamp.sequence < traffic->senders[stamp.sender].shared_sent &&
           (shape == SHAPE_FAN_IN || shape == SHAPE_FAN_OUT || stamp.sender == link->index);
}

/* Returns the message's sender, or NULL if the run has failed. */
static struct sender *check_payload(struct traffic *traffic, const struct link *link,
                                    struct mqtt_span payload)
{
    struct driver *driver = link->driver;
    struct stamp stamp;
    if (payload.size != traffic->stamper.size ||
        !stamp_read(&traffic->stamper, payload.data, &stamp)) {
        fail_corrupted(link, "a payload differs from what was sent");
        return NULL;
    }
    if (!is_meant_for(traffic, link, stamp)) {
        fail_corrupted(link, "a message reached the wrong client");
        return NULL;
    }
    struct sender *sender = &traffic->senders[stamp.sender];
    bool fan_in = traffic->venue.load.shape == SHAPE_FAN_IN;
    struct stream *stream = &traffic->streams[fan_in ? stamp.sender : link->index];
    enum arrival arrival = arrivals_record(&stream->arrivals, stamp.sequence);
    if (arrival == ARRIVAL_DUPLICATE) {
        driver->faults.duplicated++;
        return sender;
    }
    if (arrival == ARRIVAL_LATE)
        driver->faults.reordered++;
    if (traffic->timetable.interval > 0)
        take_latency(driver, stream, stamp);
    driver->tally.delivered++;
    driver->progress++;
    if (sender->link.driver == driver)
        sender_mark_ready(sender);
    return sender;
}

static void check_publish(struct traffic *traffic, struct link *link,
                          const struct mqtt_packet *packet)
{
    struct mqtt_publish publish;
    if (!mqtt_read_publish(packet, load_version(&traffic->venue.load), &publish)) {
        fail_corrupted(link, "a PUBLISH is malformed");
        return;
    }
    const struct sender *sender = check_payload(traffic, link, publish.payload);
    if (sender == NULL)
        return;
    if (publish.topic.size != sender->topic_size ||
        memcmp(publish.topic.data, sender->topic, sender->topic_size) != 0)
        fail_corrupted(link, "a topic differs from what was sent");
    else if (publish.qos != traffic->subscriber_crowd.granted_qos)
        fail_corrupted(link, "a delivery does not have the granted QoS");
    else if (publish.qos > 0)
        mqtt_put_ack(&link->client->output, publish.qos == 1 ? MQTT_PUBACK : MQTT_PUBREC,
                     publish.id);
}

static void count_acknowledgement(struct traffic *traffic, struct sender *sender, uint16_t id)
{
    /* Acknowledgements come in the order of publication [MQTT-4.6.0-2]. */
    if (sender->acknowledged == sender->sent || id != packet_id_of(sender->acknowledged)) {
        traffic_fail(traffic, -EPROTO, "an acknowledgement came out of turn");
        return;
    }
    sender->acknowledged++;
    sender->link.driver->progress++;
    sender_mark_ready(sender);
}

static void check_ack(struct traffic *traffic, struct link *link, const struct mqtt_packet *packet)
{
    unsigned qos = traffic->venue.load.qos;
    uint16_t id;
    unsigned code;
    if (!mqtt_read_ack(packet, &id, &code))
        fail_corrupted(link, "an acknowledgement is malformed");
    else if (code >= MQTT_FIRST_ERROR_CODE)
        traffic_fail(traffic, -EACCES, "the broker refused a message");
    else if (!link->sends && qos == 2 && packet->type == MQTT_PUBREL)
        mqtt_put_ack(&link->client->output, MQTT_PUBCOMP, id);
    else if (link->sends && qos == 2 && packet->type == MQTT_PUBREC)
        mqtt_put_ack(&link->client->output, MQTT_PUBREL, id);
    else if (link->sends && qos > 0 && packet->type == (qos == 1 ? MQTT_PUBACK : MQTT_PUBCOMP))
        count_acknowledgement(traffic, &traffic->senders[link->index], id);
    else
        traffic_fail(traffic, -EPROTO, "an acknowledgement of the wrong kind came");
}

/* Each returns the size of the message that it checked, or 0 if that is not all there yet. */
static size_t check_packet(struct traffic *traffic, struct link *link, struct mqtt_span input)
{
    struct mqtt_packet packet;
    ptrdiff_t size = mqtt_frame(input, &packet);
    if (size < 0)
        fail_corrupted(link, "a packet's length is malformed");
    if (size <= 0)
        return 0;
    if (packet.type == MQTT_PUBLISH && !link->sends)
        check_publish(traffic, link, &packet);
    else if (packet.type >= MQTT_PUBACK && packet.type <= MQTT_PUBCOMP)
        check_ack(traffic, link, &packet);
    else if (packet.type == MQTT_DISCONNECT)
        traffic_fail(traffic, -ECONNRESET, "the broker sent DISCONNECT");
    else
        traffic_fail(traffic, -EPROTO, "a packet came that nobody asked for");
    return (size_t)size;
}

static size_t check_echo(struct traffic *traffic, struct link *link, struct mqtt_span input)
{
    if (input.size < traffic->stamper.size)
        return 0;
    check_payload(traffic, link, (struct mqtt_span){input.data, traffic->stamper.size});
    return traffic->stamper.size;
}

static size_t check_all(struct link *link, const uint8_t *data, size_t size)
{
    struct traffic *traffic = link->driver->traffic;
    bool echo = load_protocol(&traffic->venue.load) == PROTOCOL_ECHO;
    size_t used = 0;
    while (used < size && traffic->error == 0) {
        struct mqtt_span rest = {data + used, size - used};
        size_t step = echo ? check_echo(traffic, link, rest) : check_packet(traffic, link, rest);
        if (step == 0)
            break;
        used += step;
    }
    return used;
}

void link_check_buffered(struct link *link)
{
    struct bytes *input = &link->client->input;
    if (bytes_size(input) > 0)
        bytes_consume(input, check_all(link, bytes_front(input), bytes_size(input)));
}

ssize_t link_receive(struct link *link)
{
    struct driver *driver = link->driver;
    ssize_t size = recv(link->client->fd, driver->read_buffer, READ_SIZE, MSG_DONTWAIT);
    if (size < 0)
        return errno == EAGAIN ? 0 : -errno;
    if (size == 0)
        return -ECONNRESET;
    if (driver->traffic->timetable.interval > 0)
        driver->read_time = clock_now();

    struct bytes *input = &link->client->input;
    if (bytes_size(input) > 0) {
        bytes_append(input, driver->read_buffer, (size_t)size);
        link_check_buffered(link);
    } else {
        size_t used = check_all(link, driver->read_buffer, (size_t)size);
        bytes_append(input, driver->read_buffer + used, (size_t)size - used);
    }
    return size;
}
