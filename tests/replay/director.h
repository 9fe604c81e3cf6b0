/* Plays the clients of a scene against a recorded server, and notes what they did.
 *
 * After each thing that a client does, the director waits until the server has nothing left to do,
 * so a scene tells the same story on a fast machine and on a busy one. A server that hangs, spins
 * or dies does not fail the scene, since that is what its author wants to see. */
#ifndef REPLAY_DIRECTOR_H
#define REPLAY_DIRECTOR_H

#include "replay/replay.h"

enum {
    DIRECTOR_MOST_CLIENTS = 8,
    DIRECTOR_MOST_ACTS = 1024
};

struct actor {
    const char *name;
    int fd; /* -1 once the connection has ended */
    uint16_t port;
    size_t sent, received;
    uint8_t reply[ACT_DATA_BYTES]; /* how the latest reply began */
};

struct director {
    struct recorder *recorder;
    struct actor clients[DIRECTOR_MOST_CLIENTS];
    size_t client_count;
    struct act acts[DIRECTOR_MOST_ACTS];
    size_t act_count;
    unsigned beat, opening_beat;
    bool holding, has_given_up, server_has_ended;
};

/* Starts the server with `--port 0` and these flags. Fails if it does not listen, or if the
 * recorder cannot see it. */
struct director *director_start(const char *path, const char *const *flags);

/* The same, but the server runs in this folder. With NULL it runs in a new, empty one. */
struct director *director_start_in(const char *folder, const char *path, const char *const *flags);

/* Lets the server finish, and then asks the kernel about each connection. What a client does ends
 * with this. */
void director_settle(struct director *director);

/* Returns the run so far. The server is still running, with its clients connected. */
struct replay_run director_run(const struct director *director, const char *label);

/* Kills the server, and closes the clients. */
void director_stop(struct director *director);

struct actor *director_connect(struct director *director, const char *name);

void director_send(struct director *director, struct actor *client, const void *bytes, size_t size);

/* Sends, and reads nothing, until the server leaves some of it unread. */
void director_send_until_full(struct director *director, struct actor *client);

/* Reads until `size` more bytes have come, or gives up. Returns whether they came. */
bool director_await(struct director *director, struct actor *client, size_t size);

void director_close(struct director *director, struct actor *client);

/* Keeps the server stopped, so that it finds what the clients do meanwhile all at once. */
void director_hold(struct director *director);
void director_release(struct director *director);

/* The page opens at this point of the scene. Otherwise it opens before the first client comes. */
void director_open_here(struct director *director);

#endif
