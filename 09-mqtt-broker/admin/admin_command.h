/* The user's side of --kick, --delete-session and --backup: it sends the request to the running
 * broker, waits, and prints the answer. Main thread. */
#ifndef ADMIN_ADMIN_COMMAND_H
#define ADMIN_ADMIN_COMMAND_H

#include "include/settings.h"

/* How many of the three flags were given. */
int admin_command_count(const struct settings *settings);

/* For settings that have one of them, and a --data-dir or --control. Returns 0, or logs the cause
 * and returns a negative errno. */
int admin_command_run(const struct settings *settings);

#endif
