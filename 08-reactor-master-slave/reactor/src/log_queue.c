/* Keeps the loops from waiting for whoever reads stderr. A write to a pipe, a socket or a terminal
 * sleeps for as long as its reader likes, so those lines go into a ring, and a thread of their own
 * writes them. A regular file has no reader to wait for. It is written at once, so that it holds
 * the last lines before a crash.
 *
 * Any thread. One lock guards everything here, and nobody holds it while waiting for the reader. */
#include "log_queue.h"

#include "../clock.h"
#include "../log.h"
#include "../thread.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RING_SIZE = 1 << 20,
    NOTICE_SIZE = LOG_STAMP_SIZE + 96, /* kept free for the line that reports a gap */
    PATIENCE_MS = 2000 /* a reader that takes nothing for this long is given up on */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_lines = PTHREAD_COND_INITIALIZER;
static char ring[RING_SIZE];

static struct log_queue {
    uint64_t added; /* bytes so far; the ring holds those from `written` up to here */
    uint64_t written;
    uint64_t dropped; /* lines so far */
    uint64_t dropped_and_reported;
    bool has_writer;
    bool is_exiting;
    bool is_reader_stuck;
} queue;

static void write_fully(const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t count = write(STDERR_FILENO, bytes, length);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if (errno == EAGAIN) { /* another program has made the descriptor non-blocking */
            (void)poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return; /* there is nowhere to report this */
        }
    }
}

static void put(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ring[queue.added++ % RING_SIZE] = bytes[i];
}

/* The notice stands where the missing lines would have stood. */
static void report_gap(void)
{
    if (queue.dropped == queue.dropped_and_reported)
        return;
    char notice[NOTICE_SIZE];
    put(notice, log_stamp(REACTOR_LOG_WARNING, notice));
    int length = snprintf(notice, sizeof notice,
                          "%" PRIu64 " log lines were dropped: stderr was not read fast enough\n",
                          queue.dropped - queue.dropped_and_reported);
    put(notice, (size_t)length);
    queue.dropped_and_reported = queue.dropped;
}

/* Copies as many whole lines as a pipe takes in one piece, and returns their length. */
static size_t copy_oldest_lines(char lines[PIPE_BUF])
{
    size_t length = 0;
    for (size_t i = 0; i < PIPE_BUF && queue.written + i < queue.added; i++) {
        lines[i] = ring[(queue.written + i) % RING_SIZE];
        if (lines[i] == '\n')
            length = i + 1;
    }
    return length;
}

static void *run_writer(void *context)
{
    char lines[PIPE_BUF];
    reactor_name_thread("log");
    pthread_mutex_lock(&lock);
    for (;;) {
        while (queue.written == queue.added)
            pthread_cond_wait(&has_lines, &lock);
        size_t length = copy_oldest_lines(lines);
        pthread_mutex_unlock(&lock);
        write_fully(lines, length);
        pthread_mutex_lock(&lock);
        queue.written += length;
        queue.is_reader_stuck = false;
        if (queue.written == queue.added)
            report_gap();
    }
    return context;
}

/* Waits until the ring holds at most `most` bytes, unless the reader stops taking them. The caller
 * holds the lock. The patience is counted in naps, so a pause of our own does not use it up. */
static void await_reader(size_t most)
{
    for (int idle_ms = 0; queue.added - queue.written > most && !queue.is_reader_stuck;) {
        uint64_t before = queue.written;
        pthread_mutex_unlock(&lock);
        (void)nanosleep(&(struct timespec){.tv_nsec = REACTOR_NS_PER_MS}, NULL);
        pthread_mutex_lock(&lock);
        idle_ms = queue.written == before ? idle_ms + 1 : 0;
        if (idle_ms == PATIENCE_MS)
            queue.is_reader_stuck = true;
    }
}

/* The child of a fork has no writer thread, and the lines in the ring are its parent's. */
static void forget_writer(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    has_lines = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    queue = (struct log_queue){0};
}

static bool start_writer(void)
{
    pthread_t thread;
    return atexit(reactor_log_flush) == 0 && pthread_atfork(NULL, NULL, forget_writer) == 0 &&
           reactor_thread_start(&thread, run_writer, NULL) == 0 && pthread_detach(thread) == 0;
}

/* Returns false if there is no writer thread, and none can be started. */
static bool enqueue(const char *line, size_t length)
{
    const size_t most = RING_SIZE - NOTICE_SIZE - length;
    if (!queue.has_writer)
        queue.has_writer = start_writer();
    if (!queue.has_writer)
        return false;
    if (queue.is_exiting)
        await_reader(most);
    if (queue.added - queue.written > most) {
        queue.dropped++;
        return true;
    }
    report_gap();
    put(line, length);
    pthread_cond_signal(&has_lines);
    return true;
}

void log_queue_add(const char *line, size_t length)
{
    struct stat status;
    bool is_queued = false;
    if (fstat(STDERR_FILENO, &status) == 0 && !S_ISREG(status.st_mode)) {
        pthread_mutex_lock(&lock);
        is_queued = enqueue(line, length);
        pthread_mutex_unlock(&lock);
    }
    if (!is_queued)
        write_fully(line, length);
}

uint64_t reactor_log_dropped(void)
{
    pthread_mutex_lock(&lock);
    uint64_t dropped = queue.dropped;
    pthread_mutex_unlock(&lock);
    return dropped;
}

void reactor_log_prepare_exit(void)
{
    pthread_mutex_lock(&lock);
    queue.is_exiting = true;
    pthread_mutex_unlock(&lock);
}

void reactor_log_flush(void)
{
    pthread_mutex_lock(&lock);
    await_reader(0);
    pthread_mutex_unlock(&lock);
}
