/* The broker's side of --kick, --delete-session and --backup (notes/operations.md).
 *
 * A thread of its own, "admin", accepts on the control socket and reads one request from each
 * connection. It hands the request to the core, and does not wait. The core's completion sends the
 * answer, from whichever thread it runs on. So a long backup does not hold up a kick. */
#ifndef ADMIN_ADMIN_H
#define ADMIN_ADMIN_H

#include "include/broker.h"

struct admin;

/* Main thread. *admin is NULL if there is to be no control socket. Returns 0, or logs the cause and
 * returns a negative errno. */
int admin_start(struct admin **started, struct broker *broker);

/* Main thread, before broker_stop. Ends the thread, removes the socket, and frees. Takes NULL. */
void admin_stop(struct admin *admin);

#endif
