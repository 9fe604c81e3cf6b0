/* Puts the password and ACL files in force on every loop. Main thread. */
#ifndef CORE_ACCESS_RELOAD_H
#define CORE_ACCESS_RELOAD_H

#include "core/shard/broker.h"

/* Closes the clients whose passwords have changed. Returns 0, or logs the cause and returns a
 * negative errno; the old rules then stay. */
int rules_load(struct broker *broker);

/* The same, with a log line that says how it went. */
void rules_reload(struct broker *broker);

#endif
