/* Each function brings about, every time, a moment that real traffic brings about only by luck, and
 * fails the check unless the server copes. They leave no client connected and no fault switched on,
 * so a test that such a bug would fail only sometimes can begin with one. */
#ifndef MARKER_PROVOKE_H
#define MARKER_PROVOKE_H

#include "marker/marker.h"

enum provoke_mode {
    PROVOKE_ECHO,
    PROVOKE_MQTT /* needs CONNECT, SUBSCRIBE and PUBLISH at QoS 0 */
};

/* Several connections wait to be accepted at once: edge-accept-once. */
void provoke_burst(struct recorder *server, enum provoke_mode mode);

/* 40,000 bytes wait to be read at once: edge-not-drained. */
void provoke_long_input(struct recorder *server, enum provoke_mode mode);

/* The socket takes a reply a few bytes at a time: short-write. In a server whose thread waits for
 * many sockets, it also finds blocking-socket. */
void provoke_short_writes(struct recorder *server, enum provoke_mode mode);

/* The end of input is read while a reply is still waiting for room: half-close. */
void provoke_half_close(struct recorder *server, enum provoke_mode mode);

/* Calls that sleep are interrupted, in echo mode: eintr. */
void provoke_interruptions(struct recorder *server);

/* Connections are handed to loops that are just reading their wake-up: lost-wake-up. */
void provoke_hand_offs(struct recorder *server, enum provoke_mode mode);

/* The client goes away just before the server writes its echo: sigpipe. */
void provoke_broken_pipe(struct recorder *server);

/* In MQTT mode, a packet comes in pieces, and then three come together: message-boundary. */
void provoke_split_packets(struct recorder *server);

#endif
