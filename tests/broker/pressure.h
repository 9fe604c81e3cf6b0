/* For the tests of back-pressure: messages of 1,000 bytes, and queues that they fill at once. */
#ifndef BROKER_TEST_PRESSURE_H
#define BROKER_TEST_PRESSURE_H

#include "load_driver.h"

enum {
    SIZE = 1000,
    QUEUE_MESSAGES = 65536 / SIZE,
};

#define SMALL_QUEUES "--max-queue-bytes", "65536", "--max-parked-bytes", "65536"

/* Where nobody is meant to count as stalled, a busy machine must not make them so. */
#define PATIENT SMALL_QUEUES, "--stall-seconds", "120"
#define IMPATIENT SMALL_QUEUES, "--stall-seconds", "1"

static inline struct load_client publisher(struct peer *peer, const char *topic, size_t total,
                                           size_t window)
{
    return (struct load_client){
        .peer = peer, .topic = topic, .qos = 1, .total = total, .size = SIZE, .window = window};
}

#endif
