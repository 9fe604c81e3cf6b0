/* Judges whether a server works as a stage does, by its calls and never by its style. Each function
 * drives a server that marker_start has just started in echo mode, unless it says otherwise, and
 * fails the check with a diagnosis. None stops the server. */
#ifndef MARKER_MODEL_H
#define MARKER_MODEL_H

#include "marker/marker.h"

enum {
    MODEL_THREADS = 3
};

/* Who accepts, who reads and writes, and in which call they wait. Stages 01 to 06 need no flags,
 * and the others `--threads 3`. Stages 06, 07 and 09 have more to them, which follows. */
void model_expect_structure(struct recorder *server, int stage);

/* Stage 06: a client that never stops sending does not keep another waiting. */
void model_expect_read_budget(struct recorder *server);

/* Stage 07, with `--threads 3 --slow-ms 60000`: slow work leaves the I/O thread free, and many slow
 * requests start no more threads. */
void model_expect_bounded_pool(struct recorder *server);

/* Stages 06 to 08, with `--slow-ms 300`: a quick reply does not overtake a slow one. */
void model_expect_ordered_replies(struct recorder *server);

/* Stage 07, with `--threads 3 --slow-ms 300`: each finished job wakes the I/O thread. */
void model_expect_pool_wake_ups(struct recorder *server);

/* Stage 09, in MQTT mode: a QoS 1 message waits for a subscriber that is away. */
void model_expect_sessions(struct recorder *server);

/* Stage 09, in MQTT mode with `--data-dir`: that message is synced before its PUBACK is sent. */
void model_expect_sync_before_ack(struct recorder *server);

#endif
