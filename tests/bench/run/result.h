/* What came of one run: its figures, or why it has none. */
#ifndef RESULT_H
#define RESULT_H

#include "engine/traffic.h"

/* A "message" is a delivery: one echo, one PUBLISH at one subscriber, or one storm connection. */
enum metric {
    METRIC_RATE, /* messages a second, at full speed */
    METRIC_BANDWIDTH,
    METRIC_CPU, /* the server's, per message */
    METRIC_SWITCHES,
    METRIC_SERVER_BUSY, /* in CPUs */
    METRIC_GENERATOR_BUSY,
    METRIC_GENERATOR_QUEUED, /* the share of the time that it was ready but had no CPU */
    METRIC_P50,
    METRIC_P99,
    METRIC_P999,
    METRIC_MAX,
    METRIC_LAG,         /* p99 of the generator's own lateness */
    METRIC_MEMORY,      /* per connection, before any load */
    METRIC_CONNECT_CPU, /* per connection */
    METRIC_SILENCE,
    METRIC_COUNT,
};

enum outcome {
    OUTCOME_OK,
    OUTCOME_UNABLE, /* a known limit kept the server from taking the load */
    OUTCOME_FAULT,
};

struct result {
    enum outcome outcome;
    struct problem problem;
    struct faults faults;
    uint64_t checked; /* deliveries, warm-up included */
    unsigned granted_qos;
    size_t generator_threads;
    double generator_load;        /* at full speed; 1 means that it could have done no more */
    double metrics[METRIC_COUNT]; /* NaN where not measured */
};

struct result result_blank(void);

/* Turns any fault or problem into the outcome and one sentence, with the last line of the server's
 * log. A run that went wrong loses its figures, so that none is ever shown. */
void result_finish(struct result *result, const char *last_words);

#endif
