/* Builds a failure's message, with the logs that explain it. */
#include "harness/fail.h"

#include "harness/observer.h"
#include "harness/process.h"
#include "harness/scratch.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct observer harness_observer;

void harness_fail(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* Explaining can itself fail the test, which would come back here. */
    const struct observer observer = harness_observer;
    harness_observer = (struct observer){0};
    if (observer.explain)
        harness_abort(observer.explain(message));
    harness_abort(scratch_printf("%s%s", message, process_describe_all()));
}

long harness_must(long result, const char *call)
{
    if (result < 0)
        harness_fail("%s: %s", call, strerror(errno));
    return result;
}
