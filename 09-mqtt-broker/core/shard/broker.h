/* The broker as a whole: a worker for each loop, and the little that they share. The main thread
 * starts and stops it. */
#ifndef CORE_SHARD_BROKER_H
#define CORE_SHARD_BROKER_H

#include "core/routing/sys.h"
#include "core/shard/worker.h"
#include "core/state/full_groups.h"
#include "core/state/retained.h"
#include "reactor/business_pool.h"

#define BROKER_VERSION "0.1.0"

struct broker {
    const struct settings *settings;
    struct worker *workers;
    size_t worker_count;
    struct store *store;                 /* NULL without --data-dir */
    struct business_pool *password_pool; /* NULL without --password-file */
    struct access *access;               /* the main thread's reference, which the workers borrow */
    uint64_t started_at;                 /* wall clock */

    struct retained retained;
    struct full_groups full_groups;
    struct sys sys;
    _Atomic uint64_t last_id; /* of the store's keys and of delayed messages */
    _Atomic uint64_t connected;
    _Atomic uint64_t delayed_count;
    _Atomic uint64_t cycle_broken_at;
    atomic_bool stopping; /* for the password threads; each worker is told in its turn */
};

/* Loads the access files and the data folder. Returns 0, or logs the cause and returns a negative
 * errno; broker_stop and broker_free follow in both cases. If the store fails later on, the process
 * gets a SIGTERM. */
int broker_start(struct broker *broker, const struct settings *settings,
                 struct event_loop_group *loops);

/* Runs `function` on each loop in turn, with that loop's worker, and waits for it. */
void broker_on_each_worker(struct broker *broker, void (*function)(void *worker));

/* While the loops still run: ends every connection, and closes the store. Returns a negative errno
 * if the store has failed. */
int broker_stop(struct broker *broker);

/* After the loops have ended. */
void broker_free(struct broker *broker);

/* The rest are for any thread. */

/* The home of a client id, or of a group's name. */
struct worker *broker_home(const struct broker *broker, struct span name);
uint64_t broker_new_id(struct broker *broker);
uint64_t broker_total(const struct broker *broker, enum counter counter);
void broker_wake_workers(struct broker *broker);

#endif
