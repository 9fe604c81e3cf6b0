/* A client of the student's server. It has a name, and all that it does goes into the story. */
#ifndef LEARN_GUEST_H
#define LEARN_GUEST_H

#include "harness/wire.h"

struct guest {
    const char *name;
    int fd;
};

/* Its receive buffer is small, so the server soon feels it when a guest does not read. */
struct guest guest_connect(const char *name);

void guest_say(struct guest guest, const char *text);

/* Fails if more than this text has come. */
void guest_hear(struct guest guest, const char *text);

/* Says the text, and hears it. */
void guest_echo(struct guest guest, const char *text);

/* `what` names the bytes for the story, as in "a PINGREQ". `hex` is as for wire_put_hex. */
void guest_send(struct guest guest, const char *what, const char *hex);
void guest_expect(struct guest guest, const char *what, const char *hex);
void guest_send_wire(struct guest guest, const char *what, const struct wire *wire);

/* Bits that are set in `free_bits`, which is NULL or as long as `wire`, may come either way.
 * Returns the bytes that came. */
const uint8_t *guest_expect_wire(struct guest guest, const char *what, const struct wire *wire,
                                 const uint8_t *free_bits);

/* Sends `most` bytes of a pattern without reading, or fewer if the server goes to sleep and takes
 * no more. Returns how many. The second function expects that pattern back. */
size_t guest_flood(struct guest guest, size_t most);
void guest_expect_flood(struct guest guest, size_t length);

/* The server must close the connection, and send nothing more first. */
void guest_expect_closed(struct guest guest);

void guest_half_close(struct guest guest);
void guest_leave(struct guest guest);
void guest_reset(struct guest guest);

#endif
