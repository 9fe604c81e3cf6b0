/* The list of sessions, and what each of them holds. */
#include "session.h"

#include "memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct session *sessions;

struct session *session_create(const char *id)
{
    struct session *session = allocate(sizeof *session);
    snprintf(session->id, sizeof session->id, "%s", id);
    session->next = sessions;
    sessions = session;
    return session;
}

void session_destroy(struct session *session)
{
    /* `link` is the pointer that leads to a session: `sessions` itself, or some `next`. */
    struct session **link = &sessions;
    while (*link != session)
        link = &(*link)->next;
    *link = session->next;

    while (session->subscriptions != NULL) {
        struct subscription *first = session->subscriptions;
        session->subscriptions = first->next;
        free(first);
    }
    free(session);
}
