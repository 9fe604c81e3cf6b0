/* The last retained message of each topic.
 *
 * All loops share this one table, under one lock. The lock is taken for a retained publish and for
 * each slice of a search. An ordinary delivery never takes it.
 *
 * A message that has expired stays here until routing/retained_expiry.h removes it, from the store
 * too. So a search may find one, and its caller must skip that. */
#ifndef CORE_STATE_RETAINED_H
#define CORE_STATE_RETAINED_H

#include "base/lock.h"
#include "core/state/message.h"
#include "core/state/topic_tree.h"

enum {
    RETAINED_SLICE = 64,
};

struct retained {
    struct lock lock;
    struct topic_tree tree;
    struct retained_search *sweep; /* goes round all topics, to find the expired messages */
    _Atomic uint64_t count;        /* these two leave out $SYS, and may be read without the lock */
    _Atomic uint64_t bytes;
};

/* A search that is under way. It sees each topic's message as it is when the search gets there. */
struct retained_search;

/* The next few results of a search. */
struct retained_slice {
    struct message *messages[RETAINED_SLICE]; /* the caller releases them */
    size_t count;
    bool is_last;
};

void retained_init(struct retained *retained);
void retained_free(struct retained *retained);

/* The caller must hold the lock. Replaces the topic's message, or removes it if the new payload is
 * empty. Returns false, and changes nothing, if the table would grow past `max_bytes`. */
bool retained_put(struct retained *retained, struct message *message, uint64_t max_bytes);

/* The caller must hold the lock. Looks through the next few topics for messages that have expired
 * by `now`. The calls take turns to go round the whole table. */
void retained_find_expired(struct retained *retained, uint64_t now, struct retained_slice *slice);

/* The caller must hold the lock. Removes the message, unless another has replaced it since. */
bool retained_remove(struct retained *retained, const struct message *message);

/* Takes the lock. Returns whether the table has a message on this topic. */
bool retained_has(struct retained *retained, struct span topic);

struct retained_search *retained_search_begin(struct span filter);

/* A search for every topic. The filter "#" would leave out those that start with $. */
struct retained_search *retained_search_begin_all(void);

/* These two take the lock themselves. The first does a bounded amount of work, so a slice may be
 * empty and yet not be the last. */
void retained_search_next(struct retained *retained, struct retained_search *search,
                          struct retained_slice *slice);
void retained_search_end(struct retained *retained, struct retained_search *search);

#endif
