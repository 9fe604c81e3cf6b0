/* The command line. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "run/study.h"

/* The flags that take a number. */
enum setting {
    SET_CONNECTIONS,
    SET_IDLE,
    SET_PAYLOAD,
    SET_QOS,
    SET_WINDOW,
    SET_RATE,
    SET_THREADS,
    SET_GENERATOR_THREADS,
    SET_TIME,
    SET_REPEAT,
    SET_PATIENCE,
    SET_MESSAGES,
    SETTING_COUNT,
};

enum {
    MAX_THREADS = 256,
    MAX_LOOP_STEPS = 9 /* the powers of two up to that */
};

struct options {
    const char *command;
    const char *operand; /* a lab's number or a target's name, or NULL */
    char command_line[COMMAND_SIZE];
    struct machine machine;
    const char *root;
    const char *out;
    const char *only; /* names with commas between, or NULL for all */
    const char *profiler;
    bool stages[STAGE_COUNT + 1];
    bool stages_given;
    bool mosquitto;
    bool version_5;
    double settings[SETTING_COUNT]; /* NaN where not given */
    struct contender others[MAX_CONTENDERS - STAGE_COUNT - 1];
    size_t other_count;
};

/* Ends ninebench on a bad flag, and after --help or --version. */
void options_parse(struct options *options, int argc, char **argv);

double options_number(const struct options *options, enum setting setting, double fallback);

/* The scenario with the numbers from the command line in place of its own. */
struct scenario options_apply(const struct options *options, struct scenario scenario);

/* A series of 1, 2, 4... worker threads for that scenario, up to --threads or else the number of
 * the server's CPUs, and at least up to 2. Returns how many steps it has. */
size_t options_loop_steps(const struct options *options, struct scenario scenario,
                          struct scenario steps[MAX_LOOP_STEPS]);

/* Is `name` in --only, or is there no --only? */
bool options_select(const struct options *options, const char *name);

/* Ends ninebench if --only has a name that is not in `known`, a list with commas between. */
void options_check_only(const struct options *options, const char *known);

struct study *options_create_study(const struct options *options, size_t default_repeat);

/* Adds the stages of --stages, which by default are all nine. */
void options_add_stages(const struct options *options, struct study *study);

/* Adds the servers of --echo and --broker, and mosquitto if it was asked for or if it is installed
 * and the command line names no server at all. */
void options_add_peers(const struct options *options, struct study *study);
bool options_name_servers(const struct options *options);

#endif
