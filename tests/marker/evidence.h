/* What a recording shows of each connection and each thread, gathered in one pass. The diagnoses
 * and the model judgments are rules over these facts. */
#ifndef MARKER_EVIDENCE_H
#define MARKER_EVIDENCE_H

#include "recorder/recorder.h"

/* A pointer to a call is NULL if there was no such call. Calls that had not returned are
 * left out. */
struct connection_facts {
    const struct call *accepted, *first_read, *last_read, *last_write, *last_call;
    const struct call *end_of_input; /* the first read that returned 0 */
    const struct call *broke;        /* the first call that told the server of a reset */
    const struct call *given_up;     /* the first close, or shutdown of its sending side */
    const struct call *closed;       /* the close by the process that accepted it */
    const struct call *unfinished;   /* the last write, unless it took all that it was offered */

    /* A write that left bytes, and the next one, which did not begin with them. */
    const struct call *left_bytes, *skipped_them;

    bool echoes; /* its first write repeated its first read, so it owes as much as it reads */
    uint64_t total_read, total_written;
};

struct thread_facts {
    int32_t id;
    const struct call *last_call, *last_wait;
    const struct call *open_call; /* the call that it is in now */
    bool multiplexes;             /* it has waited for several sockets at once */
};

struct evidence {
    const struct recording *recording;
    const struct call *calls, *end;
    struct connection_facts *connections; /* connection number 1 is connections[0] */
    struct thread_facts *threads;
    size_t connection_count, thread_count;
};

const struct evidence *evidence_gather(const struct recording *recording);

/* The facts of the connection that a call is about, or NULL; and of the thread that made it. */
const struct connection_facts *evidence_connection(const struct evidence *evidence,
                                                   const struct call *call);
const struct thread_facts *evidence_thread(const struct evidence *evidence, int32_t id);

/* The latest connection from this client socket, or NULL. */
const struct connection_facts *evidence_client(const struct evidence *evidence, int client);

/* The next call that the same thread made, or NULL. */
const struct call *evidence_next(const struct evidence *evidence, const struct call *call);

/* The wait's entry for this descriptor, or NULL. */
const struct call_watch *evidence_watch(const struct call *wait, int fd);

/* "16,384". */
const char *evidence_number(uint64_t number);

#endif
