#include "base/log_limit.h"

#include "base/hash.h"
#include "reactor/clock.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    LINES_PER_PERIOD = 10,
    LINES_OF_A_KIND_PER_PERIOD = 100,
    PERIOD_SECONDS = 60,
    REMEMBERED_LINES = 1024,
    REMEMBERED_KINDS = 256,
    TEXT_SIZE = 900,
    NOTE_SIZE = 64,
};

struct repeats {
    uint64_t hash; /* of the host and the text */
    uint32_t period_began;
    uint32_t count; /* in this period, written or not */
};

/* The hash picks a line's place, and a new line pushes out the one that was there. That line then
 * counts as new too, so the worst that a collision does is to let a few more lines through. */
static _Thread_local struct repeats remembered_lines[REMEMBERED_LINES];

/* Kinds have their own table, or a flood of new lines would push out the count that limits it. */
static _Thread_local struct repeats remembered_kinds[REMEMBERED_KINDS];

static struct span host_of(const char *address)
{
    const char *colon = strrchr(address, ':');
    return (struct span){(const uint8_t *)address, colon != NULL ? (size_t)(colon - address) : 0};
}

/* Returns false if the line is to be left out. Otherwise it may write a note to go after
 * the line. */
static bool count_repeat(struct repeats *repeats, uint64_t hash, uint32_t limit,
                         char note[NOTE_SIZE])
{
    const uint32_t now = (uint32_t)(reactor_now_ns() / REACTOR_NS_PER_SECOND);
    const bool is_known = repeats->hash == hash;
    if (!is_known || now - repeats->period_began >= PERIOD_SECONDS) {
        if (is_known && repeats->count > limit)
            (void)snprintf(note, NOTE_SIZE, " (%" PRIu32 " lines like this were left out)",
                           repeats->count - limit);
        *repeats = (struct repeats){.hash = hash, .period_began = now};
    }
    if (++repeats->count == limit)
        (void)snprintf(note, NOTE_SIZE, " (more like this are left out for up to a minute)");
    return repeats->count <= limit;
}

static uint64_t hash_of(const char *address, const char *text)
{
    return hash_bytes(hash_bytes(0, host_of(address)), span_of(text));
}

static bool count_line(const char *address, const char *text, char note[NOTE_SIZE])
{
    const uint64_t hash = hash_of(address, text);
    return count_repeat(&remembered_lines[hash % REMEMBERED_LINES], hash, LINES_PER_PERIOD, note);
}

static bool count_kind(const char *address, const char *kind, char note[NOTE_SIZE])
{
    const uint64_t hash = hash_of(address, kind);
    return count_repeat(&remembered_kinds[hash % REMEMBERED_KINDS], hash,
                        LINES_OF_A_KIND_PER_PERIOD, note);
}

void log_limited(enum reactor_log_level level, const char *address, const char *format, ...)
{
    char text[TEXT_SIZE];
    char note[NOTE_SIZE] = "";
    if (!reactor_log_wants(level))
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (count_line(address, text, note))
        reactor_log_at(level, "%s%s%s", address, text, note);
}

/* The line is counted first, so that one device's repeats do not use up the share of its kind. */
void log_limited_by_kind(enum reactor_log_level level, const char *address, const char *subject,
                         const char *kind)
{
    char text[TEXT_SIZE];
    char note[NOTE_SIZE] = "";
    if (!reactor_log_wants(level))
        return;
    (void)snprintf(text, sizeof text, "%s%s", subject, kind);
    if (count_line(address, text, note) &&
        (reactor_log_wants(REACTOR_LOG_DEBUG) || count_kind(address, kind, note)))
        reactor_log_at(level, "%s%s%s", address, text, note);
}
