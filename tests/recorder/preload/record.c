/* Maps the journal, and writes calls into it. */
#include "recorder/preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LONGEST_CYCLE = 12,
    HISTORY = 2 * LONGEST_CYCLE
};

/* A thread's latest calls that changed nothing, oldest first. Once it is full, and ends by
 * going twice round a cycle, further rounds are only counted. */
struct history {
    uint64_t signatures[HISTORY], numbers[HISTORY];
    size_t count;
    size_t cycle, phase; /* the cycle's length, or 0; and which of its calls is due next */
    bool in_use;         /* a signal handler that finds this set leaves the history alone */
};

static struct journal unread_journal;
struct journal *journal = &unread_journal;

static uintptr_t program_base, program_start = UINTPTR_MAX, program_end;
static _Thread_local struct history history;
static _Thread_local int32_t own_process, own_thread;
static _Thread_local int own_place = -1;

any_function find_real(const char *name, _Atomic(any_function) *found)
{
    any_function real = atomic_load(found);
    if (real)
        return real;
    real = (any_function)dlsym(RTLD_NEXT, name);
#if defined __GLIBC__ && defined __x86_64__
    /* Before glibc 2.36, dlsym finds the condition variables of 2002, which have another layout. */
    if (strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0 &&
        real == (any_function)dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        real = (any_function)dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    atomic_store(found, real);
    return real;
}

/* The first object that dl_iterate_phdr offers is the program itself. */
static int find_program(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    program_base = object->dlpi_addr;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        uintptr_t start = program_base + object->dlpi_phdr[i].p_vaddr;
        uintptr_t end = start + object->dlpi_phdr[i].p_memsz;
        program_start = start < program_start ? start : program_start;
        program_end = end > program_end ? end : program_end;
    }
    return 1;
}

void record_program(void)
{
    ssize_t length = readlink("/proc/self/exe", journal->program, sizeof journal->program - 1);
    journal->program[length < 0 ? 0 : length] = '\0';
}

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv(JOURNAL_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct journal *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    syscall(SYS_close, fd);
    if (shared == MAP_FAILED)
        return;
    dl_iterate_phdr(find_program, NULL);
    journal = shared;
    if (!journal->loaded)
        record_program();
    journal->loaded = true;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int32_t record_milliseconds(const struct timespec *time)
{
    if (!time)
        return -1;
    if (time->tv_sec >= INT32_MAX / 1000)
        return INT32_MAX;
    return (int32_t)(time->tv_sec * 1000 + (time->tv_nsec + 999999) / 1000000);
}

static void store(struct journal_entry *entry, const struct call *call, uint64_t stamp)
{
    entry->stamp = 0;
    atomic_thread_fence(memory_order_release);
    entry->call = *call;
    entry->stamp = stamp;
}

void record_prepare(struct record *record, const char *name, enum call_action action, int fd,
                    uintptr_t caller)
{
    int error = errno;
    if (!own_thread) {
        own_process = getpid();
        own_thread = (int32_t)syscall(SYS_gettid);
    }
    *record = (struct record){.place = -1};
    struct call *call = &record->call;
    strncpy(call->name, name, sizeof call->name - 1);
    call->action = action;
    call->process = own_process;
    call->thread = own_thread;
    call->fd = fd;
    call->epoll = -1;
    prctl(PR_GET_NAME, call->thread_name);

    /* A return address is just past the call, and may belong to the next line of source. */
    if (caller > program_start && caller <= program_end)
        call->caller = caller - 1 - program_base;
    descriptor_describe(call);
    record->ignored = fd >= 0 && fd <= STDERR_FILENO &&
                      (call->kind == DESCRIPTOR_FILE || call->kind == DESCRIPTOR_OTHER);
    errno = error;
}

void record_begin(struct record *record)
{
    record->call.entered_ns = now_ns();
    for (int i = 0; i < JOURNAL_OPEN_CALLS && !record->ignored; i++) {
        int place = (own_thread + i) % JOURNAL_OPEN_CALLS;
        if (!journal->claimed[place] && !atomic_exchange(&journal->claimed[place], true)) {
            store(&journal->open[place], &record->call, (uint64_t)record->call.entered_ns);
            own_place = record->place = place;
            return;
        }
    }
}

static void release(int place)
{
    if (place < 0)
        return;
    journal->open[place].stamp = 0;
    journal->claimed[place] = false;
    own_place = -1;
}

void record_forked(void)
{
    own_thread = 0;
    own_place = -1;
    history = (struct history){0};
}

/* A thread that was cancelled never returned from its last call. */
void record_thread_ending(void)
{
    release(own_place);
}

void record_result(struct record *record, int64_t result)
{
    record->call.error = result < 0 ? errno : 0;
    record->call.result = result;
    record->call.returned_ns = record->call.last_ns = now_ns();
}

static bool changed_nothing(const struct call *call)
{
    switch (call->action) {
    case CALL_READ:
    case CALL_WRITE:
        return call->result <= 0 || call->peeking;
    case CALL_ACCEPT:
        return call->result < 0;
    case CALL_AWAIT:
        return call->error == ETIMEDOUT;
    case CALL_EPOLL_CTL:
        return call->argument == EPOLL_CTL_MOD;
    default:
        return call_is_wait(call) || call->action == CALL_SLEEP;
    }
}

/* Calls that did the same have the same signature. It is an FNV hash, a word at a time. */
static uint64_t signature_of(const struct call *call)
{
    const uint64_t prime = 0x100000001b3;
    const int64_t facts[] = {call->action,   (int64_t)call->caller, call->fd,
                             call->result,   call->error,           call->injected,
                             call->interest, call->timeout_ms == 0, call->watch_total};
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        hash = (hash ^ (uint64_t)facts[i]) * prime;
    for (const struct call_watch *w = call->watches; w < call->watches + call->watch_count; w++)
        hash = (((hash ^ (uint32_t)w->fd) * prime ^ w->asked) * prime ^ w->ready) * prime;
    return hash;
}

/* The length of the cycle that the history has gone round twice and this call starts again. */
static size_t find_cycle(uint64_t signature)
{
    const uint64_t *end = history.signatures + history.count;
    for (size_t cycle = 1; 2 * cycle <= history.count; cycle++) {
        if (*(end - cycle) == signature &&
            memcmp(end - cycle, end - 2 * cycle, cycle * sizeof *end) == 0)
            return cycle;
    }
    return 0;
}

/* Counts the call as a repeat of an earlier one, if it is. */
static bool fold(const struct call *call, uint64_t signature)
{
    if (!history.cycle && history.count == HISTORY)
        history.cycle = find_cycle(signature);
    if (!history.cycle)
        return false;
    size_t due = history.count - history.cycle + history.phase;
    struct journal_entry *entry = journal_place(journal, history.numbers[due]);
    if (history.signatures[due] != signature || entry->stamp != history.numbers[due] + 1) {
        history.count = history.cycle = history.phase = 0;
        return false;
    }
    entry->call.repeats++;
    entry->call.last_ns = call->returned_ns;
    history.phase = (history.phase + 1) % history.cycle;
    return true;
}

static uint64_t append(const struct call *call)
{
    uint64_t number = journal->count++;
    store(journal_place(journal, number), call, number + 1);
    return number;
}

static void fold_or_append(const struct call *call)
{
    if (!changed_nothing(call)) {
        history.count = history.cycle = history.phase = 0;
        append(call);
        return;
    }
    uint64_t signature = signature_of(call);
    if (fold(call, signature))
        return;
    if (history.count == HISTORY) {
        history.count--;
        memmove(history.signatures, history.signatures + 1, history.count * sizeof(uint64_t));
        memmove(history.numbers, history.numbers + 1, history.count * sizeof(uint64_t));
    }
    history.signatures[history.count] = signature;
    history.numbers[history.count++] = append(call);
}

int64_t record_end(struct record *record)
{
    const struct call *call = &record->call;
    if (!record->ignored && history.in_use) {
        append(call);
    } else if (!record->ignored) {
        history.in_use = true;
        atomic_signal_fence(memory_order_seq_cst);
        fold_or_append(call);
        atomic_signal_fence(memory_order_seq_cst);
        history.in_use = false;
    }
    release(record->place);
    if (call->result < 0)
        errno = call->error;
    return call->result;
}

int64_t record_finish(struct record *record, int64_t result)
{
    record_result(record, result);
    return record_end(record);
}
