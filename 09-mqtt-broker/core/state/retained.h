/* The last retained message of each topic. All loops share it, under one lock that is taken for a
 * retained publish or a slice of a search, and never for a delivery. */
#ifndef CORE_STATE_RETAINED_H
#define CORE_STATE_RETAINED_H

#include "core/state/message.h"
#include "core/state/topic_tree.h"

#include <pthread.h>

enum {
    RETAINED_SLICE = 64,
};

struct retained {
    pthread_mutex_t lock;
    struct topic_tree tree;
    struct retained_search *sweep; /* goes round all topics, for the expired ones */
    _Atomic uint64_t count;        /* these two leave out $SYS, and may be read without the lock */
    _Atomic uint64_t bytes;
};

/* A search that is under way. It sees each topic's value as it is when the search gets there. */
struct retained_search;

struct retained_slice {
    struct message *messages[RETAINED_SLICE]; /* for the caller to release */
    size_t count;
    bool is_last;
};

void retained_init(struct retained *retained);
void retained_free(struct retained *retained);

/* Replaces the topic's message, or with an empty payload removes it. With a store, sets *position
 * to that of its record. Returns false, and changes nothing, if that would pass `max_bytes`. */
bool retained_put(struct retained *retained, struct message *message, uint64_t max_bytes,
                  struct store *store, uint64_t *position);

struct retained_search *retained_search_begin(struct span filter);

/* Every topic, those that start with $ too, which no filter can ask for at once. */
struct retained_search *retained_search_begin_all(void);

/* Does a bounded amount of work, so a slice may be empty and yet not the last. */
void retained_search_next(struct retained *retained, struct retained_search *search,
                          struct retained_slice *slice);
void retained_search_end(struct retained *retained, struct retained_search *search);

#endif
