/* Each function takes a fresh copy of the recording, and frees it. */
#include "learn/check/calls.h"

#include "harness/fail.h"
#include "harness/scratch.h"

static bool is_such(const struct call *call, enum call_action action, enum descriptor_kind kind)
{
    return call->action == action && call->kind == kind && call->error == 0 && call->returned_ns;
}

static bool is_io(const struct call *call)
{
    return is_such(call, CALL_READ, DESCRIPTOR_CONNECTION) ||
           is_such(call, CALL_WRITE, DESCRIPTOR_CONNECTION);
}

size_t calls_count(struct recorder *server, enum call_action action, enum descriptor_kind kind)
{
    struct recording *recording = recorder_read(server);
    size_t count = 0;
    for (size_t i = 0; i < recording->count; i++) {
        if (is_such(&recording->calls[i], action, kind))
            count += 1 + (size_t)recording->calls[i].repeats;
    }
    recording_free(recording);
    return count;
}

struct call calls_last(struct recorder *server, enum call_action action, enum descriptor_kind kind)
{
    struct recording *recording = recorder_read(server);
    struct call last = {.result = -1};
    for (size_t i = 0; i < recording->count; i++) {
        if (is_such(&recording->calls[i], action, kind))
            last = recording->calls[i];
    }
    recording_free(recording);
    return last;
}

size_t calls_io_threads(struct recorder *server)
{
    struct recording *recording = recorder_read(server);
    int32_t *threads = scratch_allocate((recording->count + 1) * sizeof *threads);
    size_t count = 0;
    for (size_t i = 0; i < recording->count; i++) {
        size_t known = 0;
        while (known < count && threads[known] != recording->calls[i].thread)
            known++;
        if (known == count && is_io(&recording->calls[i]))
            threads[count++] = recording->calls[i].thread;
    }
    recording_free(recording);
    return count;
}

void calls_expect_one_owner(struct recorder *server)
{
    struct recording *recording = recorder_read(server);
    const struct call *calls = recording->calls;
    for (size_t i = 0; i < recording->count; i++) {
        for (size_t first = 0; first < i && is_io(&calls[i]); first++) {
            if (!is_io(&calls[first]) || calls[first].connection != calls[i].connection)
                continue;
            if (calls[first].thread == calls[i].thread)
                break;
            harness_fail("Two threads used one connection, which only its own loop may do.\n"
                         "  thread %d: %s\n  thread %d: %s",
                         calls[first].thread, call_describe(&calls[first]), calls[i].thread,
                         call_describe(&calls[i]));
        }
    }
    recording_free(recording);
}
