/* The rules behind diagnose(). Each looks for one bug, and speaks only if the calls prove it. */
#ifndef MARKER_RULES_H
#define MARKER_RULES_H

#include "marker/diagnose.h"
#include "marker/evidence.h"

struct inquiry {
    const struct evidence *evidence;
    struct process *process;
    bool asleep; /* it is running, nobody has asked it to stop, and it has done all that it will */
    struct diagnosis *verdict;
};

/* Fills in the verdict and returns true, which is what a rule returns when it has found its bug. */
bool rule_proves(const struct inquiry *inquiry, const char *name, const struct call *call,
                 const char *format, ...) __attribute__((format(printf, 4, 5)));

/* What a server does once it has been asked to stop is no evidence against it. */
bool rule_was_serving(const struct inquiry *inquiry, const struct call *call);

/* rules_process.c: the server ended, or a thread of it is stuck or spins. */
bool rule_sigpipe(const struct inquiry *inquiry);
bool rule_eintr(const struct inquiry *inquiry);
bool rule_blocking_socket(const struct inquiry *inquiry);
bool rule_edge_accept_once(const struct inquiry *inquiry);
bool rule_spin(const struct inquiry *inquiry);

/* rules_connection.c: one connection was badly served. */
typedef bool connection_rule(const struct inquiry *inquiry, const struct connection_facts *facts);
connection_rule rule_short_write, rule_half_close, rule_lost_wake_up, rule_edge_not_drained,
    rule_descriptor_leak, rule_unbounded_buffer;

#endif
