/* Asks the authenticate hook whether a client may log in, and waits for the answer. It runs on the
 * loop that accepted the connection. */
#ifndef CORE_PROTOCOL_AUTHENTICATE_H
#define CORE_PROTOCOL_AUTHENTICATE_H

#include "core/client/connection.h"
#include "core/shard/questions.h"

/* Lives inside the caller's struct. Start from zeroed memory, and set the first three fields. */
struct authentication {
    struct connection *connection;
    const struct connect *connect;

    /* Called once, perhaps before authenticate_begin returns, unless the connection
     * closes first. */
    void (*done)(struct connection *connection, struct fault fault);

    struct question question;
    struct timer hang_up_check;
    bool was_answered_later;
};

void authenticate_begin(struct authentication *authentication);

/* Call it before the struct is freed. */
void authenticate_cancel(struct authentication *authentication);

#endif
