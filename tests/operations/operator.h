/* What the tests of this suite share. */
#ifndef OPERATIONS_OPERATOR_H
#define OPERATIONS_OPERATOR_H

#include "harness/harness.h"

#include <criterion/criterion.h>

/* Connects with a session that outlasts the connection. */
struct device *resume(const struct process *broker, const char *id, enum wire_level level);

/* Whether the broker has a session for this client id. Asking leaves one behind. */
bool has_session(const struct process *broker, const char *id);

/* Leaves a stored session that subscribes to a topic of its own name, with "queued"
 * waiting there. */
void leave_session_with_a_message(const struct process *broker, const char *id);

/* Runs the broker's program as a command, such as --kick. */
struct process *run_command(const char *const *flags);

#endif
