/* The test's side of the recorder: starts the program, and copies calls out of the journal. */
#include "recorder/recorder.h"

#include "harness/fail.h"
#include "harness/scratch.h"
#include "harness/shim.h"
#include "recorder/journal.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_script(const char *path)
{
    char start[2] = "";
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool has_start = read(fd, start, sizeof start) == sizeof start;
    close(fd);
    return has_start && start[0] == '#' && start[1] == '!';
}

struct recorder *recorder_start(const char *path, const char *const *arguments,
                                const struct process_limits *limits)
{
    struct shim shim =
        shim_open("build/plain/recorder.so", JOURNAL_VARIABLE, sizeof(struct journal));
    struct recorder *recorder = scratch_allocate(sizeof *recorder);
    recorder->journal = shim.memory;
    struct process_limits apart = limits ? *limits : (struct process_limits){0};
    if (!apart.folder && !is_script(path))
        apart.folder = scratch_folder();
    shim_enable(&shim);
    recorder->process = process_start(path, arguments, &apart);
    shim_disable(&shim);
    return recorder;
}

bool recorder_is_loaded(const struct recorder *recorder)
{
    return recorder->journal->loaded;
}

/* Returns the entry's stamp, or 0 if it held no whole call. A stray pointer in the program can
 * reach the journal, so nothing in it is trusted as a length or an index. */
static uint64_t copy_entry(const struct journal_entry *entry, struct call *call)
{
    uint64_t stamp = entry->stamp;
    *call = entry->call;
    atomic_thread_fence(memory_order_acquire);
    call->name[sizeof call->name - 1] = call->thread_name[sizeof call->thread_name - 1] = '\0';
    bool sane = (unsigned)call->action <= CALL_SLEEP && (unsigned)call->kind <= DESCRIPTOR_FILE &&
                call->data_length <= CALL_DATA_BYTES && call->unsent_length <= CALL_UNSENT_BYTES &&
                call->watch_count <= CALL_WATCHES;
    return sane && entry->stamp == stamp ? stamp : 0;
}

int64_t call_moment_ns(const struct call *call)
{
    bool waits = call_is_wait(call) || call->action == CALL_READ || call->action == CALL_ACCEPT ||
                 call->action == CALL_AWAIT || call->action == CALL_SLEEP ||
                 call->action == CALL_SYNC;
    return waits && call->returned_ns ? call->returned_ns : call->entered_ns;
}

static int by_moment(const void *left, const void *right)
{
    int64_t difference = call_moment_ns(left) - call_moment_ns(right);
    return (difference > 0) - (difference < 0);
}

static void copy_returned(struct journal *journal, uint64_t from, uint64_t to,
                          struct recording *recording)
{
    size_t first = recording->count;
    for (uint64_t number = from; number < to; number++) {
        struct call *call = &recording->calls[recording->count];
        recording->count += copy_entry(journal_place(journal, number), call) == number + 1;
    }
    qsort(recording->calls + first, recording->count - first, sizeof(struct call), by_moment);
}

/* Whether a call that was seen open had returned by the time that the others were copied. */
static bool has_returned(const struct recording *recording, size_t returned,
                         const struct call *open)
{
    for (size_t i = returned; i-- > 0;) {
        const struct call *call = &recording->calls[i];
        if (call->thread == open->thread && call->entered_ns == open->entered_ns)
            return true;
        if (call_moment_ns(call) < open->entered_ns)
            return false;
    }
    return false;
}

struct recording *recorder_read(const struct recorder *recorder)
{
    struct journal *journal = recorder->journal;

    /* Open calls are copied first, so that one that returns meanwhile is not missed. */
    struct call *open = scratch_allocate(JOURNAL_OPEN_CALLS * sizeof *open);
    size_t open_count = 0;
    for (size_t i = 0; i < JOURNAL_OPEN_CALLS; i++)
        open_count += journal->claimed[i] && copy_entry(&journal->open[i], &open[open_count]);
    qsort(open, open_count, sizeof *open, by_moment);

    const uint64_t count = journal->count;
    struct recording *recording = scratch_allocate(sizeof *recording);
    recording->program = scratch_printf("%.*s", PATH_MAX - 1, journal->program);
    recording->lost = count > 2 * JOURNAL_HALF ? count - 2 * JOURNAL_HALF : 0;
    recording->calls =
        scratch_allocate(((size_t)(count - recording->lost) + open_count) * sizeof *open);
    if (recording->lost) {
        copy_returned(journal, 0, JOURNAL_HALF, recording);
        recording->gap = recording->count;
    }
    copy_returned(journal, recording->lost ? count - JOURNAL_HALF : 0, count, recording);

    const size_t returned = recording->count;
    for (size_t i = 0; i < open_count; i++) {
        if (!has_returned(recording, returned, &open[i]))
            recording->calls[recording->count++] = open[i];
    }
    scratch_free(open);
    return recording;
}

void recording_free(struct recording *recording)
{
    scratch_free((char *)recording->program);
    scratch_free(recording->calls);
    scratch_free(recording);
}

uint16_t recorder_client_port(int fd)
{
    struct sockaddr_in6 address = {0};
    socklen_t size = sizeof address;
    harness_must(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
    return ntohs(address.sin6_port); /* IPv4 keeps its port in the same place */
}

void recorder_interrupt(struct recorder *recorder, uint32_t count)
{
    recorder->journal->interrupts = count;
}

void recorder_shorten_writes(struct recorder *recorder, uint32_t bytes)
{
    recorder->journal->write_limit = bytes;
}

void recorder_delay_wake_ups(struct recorder *recorder, uint32_t milliseconds)
{
    recorder->journal->wake_up_delay_ms = milliseconds;
}

void recorder_delay_syncs(struct recorder *recorder, uint32_t milliseconds)
{
    recorder->journal->sync_delay_ms = milliseconds;
}

void recorder_hold_reads(struct recorder *recorder, bool hold)
{
    recorder->journal->read_allowance = 0;
    recorder->journal->holding_reads = hold;
}

void recorder_hold_writes(struct recorder *recorder, bool hold)
{
    recorder->journal->holding_writes = hold;
}

void recorder_allow_reads(struct recorder *recorder, uint32_t bytes)
{
    recorder->journal->read_allowance = bytes;
}

bool recorder_is_holding(const struct recorder *recorder)
{
    return recorder->journal->read_allowance <= 0 && recorder->journal->held > 0;
}

void recorder_ignore_sigpipe(struct recorder *recorder)
{
    recorder->journal->ignoring_sigpipe = true;
}

void recorder_pause(struct recorder *recorder)
{
    process_pause(recorder->process);
    recorder->journal->hidden_pauses++;
}

/* The real limit is left alone, because poll fails if its array is longer than that. */
void recorder_exhaust_descriptors(struct recorder *recorder)
{
    uint32_t lowest_free = 0;
    struct stat status;
    while (lstat(scratch_printf("/proc/%d/fd/%u", recorder->process->pid, lowest_free), &status) ==
           0)
        lowest_free++;
    recorder->journal->descriptor_limit = lowest_free;
}

void recorder_restore_descriptors(struct recorder *recorder)
{
    recorder->journal->descriptor_limit = 0;
}
