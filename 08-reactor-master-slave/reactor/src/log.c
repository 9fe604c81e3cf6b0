/* Formats a line, escapes it, and hands it whole to log_queue.c, so that threads cannot mix their
 * lines. Any thread. */
#include "../log.h"

#include "../clock.h"
#include "log_queue.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

enum {
    MAX_TEXT = 1000,   /* escaped fourfold it still fits PIPE_BUF, which a pipe writes whole */
    ESCAPE_LENGTH = 4, /* \x1b */
    LINE_SIZE = LOG_STAMP_SIZE + MAX_TEXT * ESCAPE_LENGTH + 1,
    THREAD_NAME_SIZE = 16,
};

bool reactor_tracing;

static atomic_bool is_stamping;
static _Atomic enum reactor_log_level last_wanted_level = REACTOR_LOG_DEBUG;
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

void reactor_log_set_level(enum reactor_log_level level)
{
    last_wanted_level = level;
    is_stamping = true;
}

bool reactor_log_wants(enum reactor_log_level level)
{
    return level <= last_wanted_level;
}

size_t log_stamp(enum reactor_log_level level, char stamp[LOG_STAMP_SIZE])
{
    static const char *const names[] = {"error", "warning", "info", "debug"};
    if (!is_stamping)
        return 0;
    const uint64_t now_ns = reactor_clock_ns(CLOCK_REALTIME);
    const time_t seconds = (time_t)(now_ns / REACTOR_NS_PER_SECOND);
    const uint32_t ms = (uint32_t)(now_ns % REACTOR_NS_PER_SECOND / REACTOR_NS_PER_MS);
    struct tm date = {0};
    (void)gmtime_r(&seconds, &date); /* fails only for a year past two thousand million */
    const size_t used = strftime(stamp, LOG_STAMP_SIZE, "%Y-%m-%dT%H:%M:%S", &date);
    return used + (size_t)snprintf(stamp + used, LOG_STAMP_SIZE - used, ".%03" PRIu32 "Z %-7s ", ms,
                                   names[level]);
}

/* The first `used` bytes of the line are filled in already. */
static void write_line(char line[LINE_SIZE], size_t used, const char *text)
{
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

__attribute__((format(printf, 2, 0))) static void
log_formatted(enum reactor_log_level level, const char *format, va_list arguments)
{
    char text[MAX_TEXT];
    char line[LINE_SIZE];
    if (!reactor_log_wants(level))
        return;
    int length = vsnprintf(text, sizeof text, format, arguments);
    write_line(line, log_stamp(level, line), length < 0 ? format : text);
}

void reactor_log_at(enum reactor_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_formatted(level, format, arguments);
    va_end(arguments);
}

void reactor_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_formatted(REACTOR_LOG_ERROR, format, arguments);
    va_end(arguments);
}

/* A trace line has the same form in every stage, so it gets no stamp. */
void reactor_trace(const char *verb, const char *format, ...)
{
    char text[MAX_TEXT];
    char line[LINE_SIZE];
    double seconds = (double)(reactor_now_ns() - started_ns) / REACTOR_NS_PER_SECOND;
    int used = snprintf(text, sizeof text, "%10.6f %-9s %-7.32s ", seconds, thread_name, verb);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text + used, sizeof text - (size_t)used, format, arguments);
    va_end(arguments);
    write_line(line, 0, length < 0 ? format : text);
}

void reactor_name_thread(const char *name)
{
    (void)snprintf(thread_name, sizeof thread_name, "%s", name);
    (void)prctl(PR_SET_NAME, thread_name); /* fails only for a bad pointer */
}
