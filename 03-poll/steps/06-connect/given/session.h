/* What the broker knows about one MQTT client, apart from its socket. Later steps add to it. */
#ifndef SESSION_H
#define SESSION_H

#include "client.h"
#include "fields.h"

struct subscription {
    char filter[TEXT_SIZE];
    struct subscription *next;
};

struct session {
    char id[TEXT_SIZE];
    struct client *client;
    struct subscription *subscriptions; /* from step 04.2 on */
    struct session *next;
};

/* The first of all sessions, or NULL. Follow `next` to visit the others. */
extern struct session *sessions;

/* Makes a session whose other fields are zero, and puts it in the list. */
struct session *session_create(const char *id);

/* Takes it out of the list, and frees it with its subscriptions. */
void session_destroy(struct session *session);

#endif
