/* What each record means. This is the only place that knows.
 *
 * The stored state is a set of places, such as "entry 7 of queue 3" or "the retained message of
 * topic a/b". A record fills some places and clears others, and it is live for as long as a place
 * still refers to it. replay_state.c applies these changes to rebuild the state, and live_size.c
 * applies them to estimate how much of the log is live. Any thread. */
#ifndef STORE_CHANGES_H
#define STORE_CHANGES_H

#include "store/record.h"

/* On the right are the fields of a change that name the place. */
enum place {
    PLACE_QUEUE,        /* key; clearing it clears all the places in the queue too */
    PLACE_SUBSCRIPTION, /* key and name */
    PLACE_ENTRY,        /* key and number */
    PLACE_RECEIVED_ID,  /* key and number */
    PLACE_RETAINED,     /* name */
    PLACE_DELAYED,      /* number */
    PLACE_WILL,         /* number */
};

enum change_kind {
    CHANGE_FILL, /* replaces whatever the place held */
    CHANGE_CLEAR,
    CHANGE_MARK_SENT,     /* the queue's entries below `number` may have been sent */
    CHANGE_MARK_RECEIVED, /* the entry's PUBREC has come */
};

/* A change to a place in a queue that does not exist has no effect. */
struct change {
    enum change_kind kind;
    enum place place;
    uint64_t key;
    uint64_t number;
    struct span name;
    const struct store_entry *entry; /* when an entry is filled */
    uint64_t due_at;                 /* when a delayed message or a will is filled */
};

static inline bool place_is_in_queue(enum place place)
{
    return place <= PLACE_RECEIVED_ID;
}

/* Calls `apply` with each change that the record makes, in order. */
void changes_of(const struct record *record,
                void (*apply)(void *context, const struct change *change), void *context);

#endif
