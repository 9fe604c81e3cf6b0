/* The servers under test: how each is named and started, and one that is running. */
#ifndef SERVER_H
#define SERVER_H

#include "base/base.h"
#include "engine/address.h"
#include "run/machine.h"
#include "run/process.h"

enum {
    STAGE_COUNT = 9,
    COMMAND_SIZE = 4096,
    NAME_SIZE = 32
};

struct contender {
    char name[NAME_SIZE];
    int stage;                  /* 1 to 9, or 0 for any other server */
    enum protocol protocol;     /* of another server; a stage speaks both */
    bool is_mosquitto;          /* the installed one, for which ninebench writes a configuration */
    char command[COMMAND_SIZE]; /* empty for a server that is running already */
    struct address address;     /* none: it takes {port}, or prints "listening on" */
};

/* How to start a server for one run. */
struct launch {
    size_t threads;          /* 0: the server's default */
    size_t cpus;             /* 0: its fair share */
    const char *flags;       /* more flags for a stage, or NULL */
    const char *environment; /* NAME=VALUE words for sh, or NULL */
};

struct server {
    const struct contender *contender;
    struct process process;
    struct address address;
    struct placement placement;
    int64_t start_time; /* nanoseconds that it took to get ready */
};

/* ROOT/NN-name/server. Ends ninebench with advice if that is not built. */
struct contender contender_stage(const char *root, int stage);

/* Reads NAME[@HOST:PORT][=COMMAND]. Returns the broken rule, or NULL. */
const char *contender_parse(struct contender *contender, const char *text, enum protocol protocol);

/* False if mosquitto is not installed. */
bool contender_mosquitto(struct contender *contender);

bool contender_speaks(const struct contender *contender, enum protocol protocol);

/* Whether launch.threads sets its number of worker threads. */
bool contender_has_workers(const struct contender *contender);

/* Returns once the server listens. Each returns 0 or a negative errno; stop it either way. */
int server_start(struct server *server, const struct contender *contender, enum protocol protocol,
                 const struct launch *launch, const struct machine *machine,
                 struct problem *problem);

/* Fails if the server had died, or if a stage does not exit with status 0. */
int server_stop(struct server *server, struct problem *problem);

/* Replaces every `placeholder` in `command` with `number`. */
void command_fill(char command[COMMAND_SIZE], const char *placeholder, size_t number);

#endif
