/* What a connection has waiting. Usually that is nothing, and then this struct does not exist. Its
 * parts have a module each, and share one allocation. Owner loop only. */
#ifndef CORE_CLIENT_WAITING_H
#define CORE_CLIENT_WAITING_H

#include "core/client/connection.h"
#include "core/client/deferred_input.h"
#include "core/client/reply_queue.h"
#include "core/shard/questions.h"

/* See session/sent_mark.h. */
struct sent_mark {
    uint64_t end;      /* the log says that deliveries below this number may have been sent... */
    uint64_t position; /* ...in the record at this position */
};

struct waiting {
    /* Written by waiting.c. */
    struct waiter waiter;
    struct connection *connection;

    /* Each of these has a module of its own. */
    struct reply_queue replies;
    struct deferred_input input;
    struct sent_mark sent_mark;
    struct question *question; /* about a PUBLISH (protocol/message_hook.h); usually NULL */

    /* Written by defer.c. */
    uint64_t work; /* that its packets have caused since it last gave way to the others */

    /* Written by subscribe.c. */
    struct filter_job
        *filter_job; /* a long SUBSCRIBE or UNSUBSCRIBE, in one block of the account */
};

/* Makes the struct if the connection has none. */
struct waiting *waiting_of(struct connection *connection);

/* Has connection_resume called when the disk or another loop has made progress. */
void waiting_for_progress(struct connection *connection);

/* Has connection_resume called in the next turn. It is for long work that goes in slices. */
void waiting_for_next_turn(struct connection *connection);

/* `question` is NULL, or the start of a block from account_alloc that a close would free. */
void waiting_set_question(struct connection *connection, struct question *question);

static inline bool waiting_has_question(const struct connection *connection)
{
    return connection->waiting != NULL && connection->waiting->question != NULL;
}

/* Whether so much is waiting that reading must pause. */
bool waiting_is_full(const struct connection *connection);

/* Whether every packet that was read has been acted on, and its reply sent. */
bool waiting_is_answered(const struct connection *connection);

/* Frees the struct if it is of no more use. The caller must know that its sent mark is not. */
void waiting_trim(struct connection *connection);

/* Frees the struct with all that is in it. */
void waiting_discard(struct connection *connection);

#endif
