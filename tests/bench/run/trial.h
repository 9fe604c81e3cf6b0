/* One run: a fresh server, one load, and the figures that come of it. */
#ifndef TRIAL_H
#define TRIAL_H

#include "engine/interferer.h"
#include "run/result.h"
#include "run/server.h"

/* The scenarios of a series differ in one number, and are drawn as one chart. */
enum series_kind {
    SERIES_NONE,
    SERIES_IDLE,       /* more and more idle clients */
    SERIES_ECHO_LOOPS, /* more and more worker threads */
    SERIES_MQTT_LOOPS,
    SERIES_COUNT
};

struct scenario {
    char name[NAME_SIZE];
    const char *title;
    struct load load;
    struct launch launch;
    bool scaled_down;
    enum series_kind series;
};

struct trial {
    struct server server;
    struct venue venue;
    struct crowd idle;
    struct crowd unrelated;
    struct traffic *traffic;
    struct interferer interferer;
    struct process profiler;
    struct tally tally; /* of the last phase */
    struct result result;
};

/* The whole of a run. `profiler`, unless NULL, is a command that runs during the measured phases,
 * with {pid} for the server's. */
struct result trial_run(const struct machine *machine, const struct contender *contender,
                        const struct scenario *scenario, const char *profiler);

/* The same in steps, for those who look at the server in between. After a step has failed, the
 * later ones do nothing and return false; trial_end says what happened. */
bool trial_begin(struct trial *trial, const struct machine *machine,
                 const struct contender *contender, const struct scenario *scenario);
bool trial_warm_up(struct trial *trial);
bool trial_play(struct trial *trial, const struct phase *phase); /* checks, but takes no figures */
bool trial_measure(struct trial *trial, const struct phase *phase);
struct result trial_end(struct trial *trial);

/* `profiler` is as for trial_run. It runs until it is stopped, or until trial_end. */
void trial_start_profiler(struct trial *trial, const struct machine *machine, const char *profiler);
void trial_stop_profiler(struct trial *trial);

/* Kills the server with SIGKILL and starts it again. The senders are gone from then on. */
bool trial_crash(struct trial *trial, const struct machine *machine, const struct launch *launch);

/* The subscribers that left come back, and read until they have all that was acknowledged. */
bool trial_collect(struct trial *trial);

bool trial_is_well(const struct trial *trial);

#endif
