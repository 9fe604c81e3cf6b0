/* All that a step's check.c needs. That file defines `checks`, and runner.c has the `main`.
 *
 * A check may demand only what its step, or an earlier one, has taught. It runs again at every
 * later step, so it must also allow what those teach. A helper that is disappointed ends
 * the check. */
#ifndef LEARN_CHECK_H
#define LEARN_CHECK_H

#include "harness/harness.h"
#include "learn/check/calls.h"
#include "learn/check/disk.h"
#include "learn/check/guest.h"
#include "learn/check/packets.h"
#include "learn/check/server.h"
#include "learn/check/story.h"
#include "learn/check/verdict.h"
#include "marker/model.h"
#include "marker/provoke.h"

struct check {
    const char *claim; /* ends the sentence "The check wants to see that ..." */
    void (*run)(void);
    const char *until; /* the step that replaces this mechanism and so retires it, or NULL */
};

/* The last has no claim. */
extern const struct check checks[];

/* Ends the check with no verdict, because this machine cannot run it. */
_Noreturn void check_skip(const char *why);

/* Whether the student is at this step or past it. */
bool check_has_reached(const char *step);

/* The student's program as built with this sanitizer: "address" or "thread". */
const char *check_program(const char *sanitizer);

#endif
