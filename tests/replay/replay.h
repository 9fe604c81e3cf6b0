/* Writes a recorded run as replay.html, a page that steps through it and needs no network, and as
 * trace.json, for Perfetto. notes/replay.md describes both.
 *
 * Plain C on the harness: it needs no Criterion. Call it in the top folder, since it reads the
 * page's parts from tests/replay/page. It never fails the test that calls it. */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "recorder/recorder.h"

enum {
    ACT_DATA_BYTES = 64
};

enum act_kind {
    ACT_CONNECT,
    ACT_SEND,
    ACT_RECEIVE,
    ACT_GIVE_UP, /* the client has waited for a reply, and it has not come */
    ACT_CLOSE,
    ACT_LOSE,    /* the server closed the connection, or refused it */
    ACT_MEASURE, /* the kernel's figures for the server's end of this client's connection */
    ACT_NOTE,    /* `note` says what the scene itself did */
    ACT_END      /* the server has ended, and `note` says how */
};

/* Something that happened on the clients' side, which the recorder cannot see. */
struct act {
    enum act_kind kind;
    int64_t at_ns;
    unsigned beat;      /* the line of the scene's script, which keeps two runs in step */
    const char *client; /* its name, or NULL for a note */
    uint16_t port;      /* the client's own, as in a call's `peer_port` */
    const char *note;
    size_t size;
    uint8_t data[ACT_DATA_BYTES]; /* the first of those `size` bytes */
    uint32_t receive_queue, send_queue;
};

struct replay_run {
    const char *label;
    const struct recording *recording;
    const struct act *acts;
    size_t act_count;
    unsigned opening_beat; /* the page opens at the end of this beat */
};

struct replay {
    const char *title;
    const char *about;   /* what to watch for, or NULL */
    const char *verdict; /* what went wrong, or NULL */
    size_t fault_index;  /* with a verdict: the call of runs[0] at which the page opens */
    struct replay_run runs[2];
    size_t run_count;
};

/* Makes `folder` and its parents, and writes both files there. Returns the page's path, or NULL
 * with errno set. */
const char *replay_write_runs(const struct replay *replay, const char *folder);

/* The same for a failed check. The page shows `verdict`, and opens at calls[fault_index]. An index
 * past the last call, such as SIZE_MAX, opens it at the end of the run. */
const char *replay_write(const struct recording *recording, size_t fault_index, const char *title,
                         const char *verdict, const char *folder);

#endif
