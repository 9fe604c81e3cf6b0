/* The journal, and the handler and futures that write in it. Any thread writes; the test reads. */
#include "rig.h"

#include "reactor/framers.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_WORD = 64,
    MAX_LINE = 100,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char journal[1 << 16];
static size_t written;
static size_t consumed;

void rig_note(const char *format, ...)
{
    char word[MAX_WORD];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    if (written + MAX_WORD < sizeof journal)
        written += (size_t)sprintf(journal + written, "%s ", word);
    pthread_mutex_unlock(&lock);
}

static const char *unread(void)
{
    pthread_mutex_lock(&lock);
    const char *text = scratch_printf("%s", journal + consumed);
    pthread_mutex_unlock(&lock);
    return text;
}

void rig_expect(const char *words)
{
    const char *expected = scratch_printf("%s ", words);
    for (struct deadline deadline = deadline_start();;) {
        const char *found = unread();
        size_t length = strlen(found) < strlen(expected) ? strlen(found) : strlen(expected);
        if (strncmp(found, expected, length) != 0)
            harness_fail("expected \"%s\" but the journal says \"%s\"", words, found);
        if (length == strlen(expected))
            break;
        deadline_pause(deadline, scratch_printf("\"%s\"; so far \"%s\"", words, found));
    }
    consumed += strlen(expected);
}

void rig_expect_silence(void)
{
    rig_await_sleep();
    if (unread()[0] != '\0')
        harness_fail("expected nothing more but the journal says \"%s\"", unread());
}

static void record_read(struct handler_context *context, struct pipeline_message *message)
{
    rig_note("read:%.*s", (int)message->bytes.length, message->bytes.data);
    handler_fire_read(context, message);
}

static void record_event(struct handler_context *context, enum channel_event event)
{
    static const char *const names[] = {
        [CHANNEL_ACTIVE] = "active",       [CHANNEL_READING_RESUMED] = "resumed",
        [CHANNEL_READ_IDLE] = "read-idle", [CHANNEL_WRITE_IDLE] = "write-idle",
        [CHANNEL_INPUT_ENDED] = "ended",   [CHANNEL_LEAVING] = "leaving",
        [CHANNEL_ARRIVED] = "arrived",     [CHANNEL_SHUTTING_DOWN] = "shutting-down",
        [CHANNEL_INACTIVE] = "inactive",
    };
    if (event == CHANNEL_WRITABILITY_CHANGED)
        rig_note(channel_is_writable(context->channel) ? "writable" : "unwritable");
    else
        rig_note("%s", names[event]);
    handler_fire_event(context, event);
}

const struct handler rig_recorder = {"recorder", .read = record_read, .event = record_event};

void rig_record(struct channel *channel)
{
    pipeline_add_last(channel, &rig_recorder);
}

void rig_record_lines(struct channel *channel)
{
    line_framer_add(channel, MAX_LINE);
    rig_record(channel);
}

const char *rig_error_name(int result)
{
    static const struct {
        int number;
        const char *name;
    } errors[] = {{EAGAIN, "EAGAIN"},
                  {ECONNABORTED, "ECONNABORTED"},
                  {ECONNREFUSED, "ECONNREFUSED"},
                  {ECONNRESET, "ECONNRESET"},
                  {EINVAL, "EINVAL"},
                  {ENODATA, "ENODATA"},
                  {EPIPE, "EPIPE"},
                  {ESHUTDOWN, "ESHUTDOWN"},
                  {ETIMEDOUT, "ETIMEDOUT"}};
    for (size_t i = 0; i < sizeof errors / sizeof errors[0]; i++) {
        if (errors[i].number == -result)
            return errors[i].name;
    }
    return strerror(-result);
}

struct named_future {
    struct future future;
    const char *name;
};

static void record_result(struct future *future, int result)
{
    rig_note("%s:%s", CONTAINER_OF(future, struct named_future, future)->name,
             result == 0 ? "ok" : rig_error_name(result));
}

struct future *rig_future(const char *name)
{
    struct named_future *named = scratch_allocate(sizeof *named);
    *named = (struct named_future){.future.done = record_result, .name = name};
    return &named->future;
}
