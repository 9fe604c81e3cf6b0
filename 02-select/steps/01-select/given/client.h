/* What the server remembers about one connection. Later steps add fields to it. */
#ifndef CLIENT_H
#define CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct client {
    int fd;
    bool ended; /* we will read no more from it */
    struct client *previous, *next;
};

/* The first of all clients, or NULL. Follow `next` to visit the others. */
extern struct client *clients;

/* Makes a client whose other fields are zero, and puts it first in the list. */
struct client *client_create(int fd);

/* Takes it out of the list, closes its socket and frees it. */
void client_destroy(struct client *client);

#endif
