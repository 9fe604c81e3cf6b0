/* A load: who connects, and what they send. Plain data. */
#ifndef LOAD_H
#define LOAD_H

#include "engine/mqtt.h"

enum protocol {
    PROTOCOL_ECHO,
    PROTOCOL_MQTT
};

/* With N for `connections`: */
enum shape {
    SHAPE_ECHO,    /* N clients, each its own receiver */
    SHAPE_STORM,   /* N echo clients connect, greet and leave, over and over */
    SHAPE_PAIRS,   /* N publishers, each with a topic and a subscriber of its own */
    SHAPE_FAN_OUT, /* one publisher, N subscribers */
    SHAPE_FAN_IN,  /* N publishers on N topics, one subscriber with a wildcard */
};

/* One more client, which makes trouble for the measured ones. */
enum interference {
    INTERFERENCE_NONE,
    INTERFERENCE_SLOW,
    INTERFERENCE_FLOOD
};

struct load {
    enum shape shape;
    size_t connections;
    size_t idle;      /* further clients, which greet or subscribe and then stay silent */
    size_t unrelated; /* subscriptions that match no message */
    size_t payload;   /* bytes */
    size_t window;    /* messages in flight per sender */
    unsigned qos;
    bool version_5;
    bool stored;    /* subscribers' sessions outlive their connections */
    bool deep_idle; /* each idle client's filter has three levels that are its own, and not one */
    enum interference interference;

    double seconds;  /* of each measured phase */
    bool paced_only; /* skip the phase at full speed */
    double rate;     /* deliveries a second offered in the phase that takes latency; 0 skips it */
    double patience; /* seconds without an answer that count as a stall */
};

static inline enum protocol load_protocol(const struct load *load)
{
    return load->shape == SHAPE_ECHO || load->shape == SHAPE_STORM ? PROTOCOL_ECHO : PROTOCOL_MQTT;
}

static inline enum mqtt_version load_version(const struct load *load)
{
    return load->version_5 ? MQTT_5 : MQTT_3_1_1;
}

static inline size_t load_senders(const struct load *load)
{
    return load->shape == SHAPE_FAN_OUT ? 1 : load->connections;
}

static inline size_t load_subscribers(const struct load *load)
{
    if (load_protocol(load) == PROTOCOL_ECHO)
        return 0;
    return load->shape == SHAPE_FAN_IN ? 1 : load->connections;
}

/* How many of the `offered` threads the generator can use. A fan-in has one subscriber's socket to
 * read, and a storm makes its connections in order, so one thread serves each of those. */
static inline size_t load_threads(const struct load *load, size_t offered)
{
    if (load->shape == SHAPE_FAN_IN || load->shape == SHAPE_STORM || load->connections == 0)
        return 1;
    return offered < load->connections ? offered : load->connections;
}

static inline size_t load_sockets(const struct load *load)
{
    return load_senders(load) + load_subscribers(load) + load->idle;
}

#endif
