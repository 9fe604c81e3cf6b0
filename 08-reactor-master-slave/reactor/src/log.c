/* Formats a line, escapes it, and hands it whole to log_queue.c, so that threads cannot mix their
 * lines. Any thread. */
#include "../log.h"

#include "../clock.h"
#include "log_queue.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

enum {
    MAX_TEXT = 1000,   /* escaped fourfold it still fits PIPE_BUF, which a pipe writes whole */
    ESCAPE_LENGTH = 4, /* \x1b */
    THREAD_NAME_SIZE = 16,
};

bool reactor_tracing;

static uint64_t started_ns;
static _Thread_local char thread_name[THREAD_NAME_SIZE] = "main";

__attribute__((constructor)) static void note_start(void)
{
    started_ns = reactor_now_ns();
}

/* The length of the printable UTF-8 character at `text`, or 0 if there is none. */
static size_t printable_length(const uint8_t *text)
{
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;

    size_t length = 2 + (size_t)(text[0] >= 0xe0) + (size_t)(text[0] >= 0xf0);
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    /* Below these lie overlong forms and, for two bytes, the C1 control characters. */
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

static void write_line(const char *text)
{
    char line[MAX_TEXT * ESCAPE_LENGTH + 1];
    size_t used = 0;
    for (const uint8_t *next = (const uint8_t *)text; *next != '\0';) {
        size_t length = printable_length(next);
        if (length == 0) {
            used += (size_t)snprintf(line + used, ESCAPE_LENGTH + 1, "\\x%02x", *next++);
            continue;
        }
        memcpy(line + used, next, length);
        used += length;
        next += length;
    }
    line[used++] = '\n';

    int callers_errno = errno;
    log_queue_add(line, used);
    errno = callers_errno;
}

void reactor_log(const char *format, ...)
{
    char text[MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    write_line(length < 0 ? format : text);
}

void reactor_trace(const char *verb, const char *format, ...)
{
    char details[MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(details, sizeof details, format, arguments);
    va_end(arguments);

    double seconds = (double)(reactor_now_ns() - started_ns) / REACTOR_NS_PER_SECOND;
    reactor_log("%10.6f %-9s %-7s %s", seconds, thread_name, verb, length < 0 ? format : details);
}

void reactor_name_thread(const char *name)
{
    (void)snprintf(thread_name, sizeof thread_name, "%s", name);
    (void)prctl(PR_SET_NAME, thread_name); /* fails only for a bad pointer */
}
