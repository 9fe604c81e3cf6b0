/* Tries the rules, causes before effects: a server that never hears a wake-up also leaves input
 * unread and descriptors open, and one that forgets to close a socket also spins on it. */
#include "marker/diagnose.h"

#include "harness/scratch.h"
#include "marker/activity.h"
#include "marker/rules.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SETTLE_MS = 200,
    SPIN_MS = 250,
    TEXT_BYTES = 1024
};

bool rule_proves(const struct inquiry *inquiry, const char *name, const struct call *call,
                 const char *format, ...)
{
    char *text = scratch_allocate(TEXT_BYTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_BYTES, format, arguments);
    va_end(arguments);
    inquiry->verdict->name = name;
    inquiry->verdict->text = text;
    inquiry->verdict->index = call ? (size_t)(call - inquiry->evidence->calls) : SIZE_MAX;
    return true;
}

bool rule_was_serving(const struct inquiry *inquiry, const struct call *call)
{
    const int64_t asked_ms = inquiry->process->stop_asked_ms;
    return asked_ms == 0 || call_moment_ns(call) / 1000000 < asked_ms;
}

static bool any_connection(const struct inquiry *inquiry, connection_rule *rule)
{
    for (size_t i = 0; i < inquiry->evidence->connection_count; i++) {
        if (rule(inquiry, &inquiry->evidence->connections[i]))
            return true;
    }
    return false;
}

static bool apply_rules(const struct inquiry *inquiry)
{
    return rule_sigpipe(inquiry) || rule_eintr(inquiry) ||
           any_connection(inquiry, rule_short_write) || rule_blocking_socket(inquiry) ||
           any_connection(inquiry, rule_half_close) || any_connection(inquiry, rule_lost_wake_up) ||
           rule_edge_accept_once(inquiry) || any_connection(inquiry, rule_edge_not_drained) ||
           any_connection(inquiry, rule_descriptor_leak) || rule_spin(inquiry) ||
           any_connection(inquiry, rule_unbounded_buffer);
}

struct diagnosis diagnose(struct recorder *server)
{
    struct process *process = server->process;
    const bool rests = activity_await_rest(process, SETTLE_MS, SPIN_MS);
    struct diagnosis verdict = {.recording = recorder_read(server), .index = SIZE_MAX};
    const struct inquiry inquiry = {.evidence = evidence_gather(verdict.recording),
                                    .process = process,
                                    .asleep = !process_has_ended(process) && rests &&
                                              !process->stop_asked_ms,
                                    .verdict = &verdict};
    apply_rules(&inquiry);
    return verdict;
}
