#include "app/heap.h"

#include "base/account.h"
#include "reactor/clock.h"
#include "reactor/log.h"
#include "reactor/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    MIB = 1024 * 1024,
    /* Memory that is not counted and not worth returning: stacks, read buffers, small
     * free blocks. */
    USUAL_SPARE = 8 * MIB,
    FASTEST_GROWTH_PER_MS = 2 * MIB,
    SHORTEST_NAP_MS = 10,
    LONGEST_NAP_MS = 1000,
    /* A trim locks each heap in turn, so without need it gets at most this share of the time. */
    TRIM_TIME_DIVISOR = 50,
};

static struct watch {
    int statm; /* /proc/self/statm */
    bool counts_waste;
    int64_t limit;
    int64_t resident, counted; /* at the latest look */
    int64_t counted_at_trim;
    int64_t least_spare; /* since the latest trim: what no trim can return */
    uint64_t next_trim_ns;
} watch;

/* The file's second number is the resident pages, and its third those of them that are files. */
static void look(void)
{
    char text[128] = {0};
    char *next = text;
    if (pread(watch.statm, text, sizeof text - 1, 0) < 0)
        return;
    (void)strtoll(next, &next, 10);
    const int64_t resident_pages = strtoll(next, &next, 10);
    watch.resident = (resident_pages - strtoll(next, &next, 10)) * sysconf(_SC_PAGESIZE);
    watch.counted = (int64_t)account_allocated();
}

static int64_t spare(void)
{
    return watch.resident - watch.counted;
}

/* How much the process may have beyond the count, before the rest counts as waste. */
static int64_t allowance(void)
{
    return watch.limit / 8 + 2 * (int64_t)USUAL_SPARE;
}

static bool should_trim(void)
{
    if (watch.resident > watch.limit + USUAL_SPARE && spare() > watch.least_spare + USUAL_SPARE / 2)
        return true;
    return spare() > USUAL_SPARE + watch.counted / 8 && watch.counted != watch.counted_at_trim &&
           reactor_now_ns() >= watch.next_trim_ns;
}

static void trim(void)
{
    const uint64_t began = reactor_now_ns();
#ifdef __GLIBC__ /* musl returns free pages by itself */
    (void)malloc_trim(0);
#endif
    const uint64_t rest = (reactor_now_ns() - began) * TRIM_TIME_DIVISOR;
    watch.next_trim_ns = began + (rest > REACTOR_NS_PER_SECOND ? rest : REACTOR_NS_PER_SECOND);
    look();
    watch.counted_at_trim = watch.counted;
    watch.least_spare = spare();
}

/* The further the process is from its limit, the longer it can be left alone. */
static void nap(void)
{
    int64_t ms = (watch.limit + allowance() - watch.resident) / FASTEST_GROWTH_PER_MS;
    if (ms < SHORTEST_NAP_MS)
        ms = SHORTEST_NAP_MS;
    (void)usleep((useconds_t)(ms < LONGEST_NAP_MS ? ms : LONGEST_NAP_MS) * 1000);
}

/* One small block that is in use keeps a whole page from being returned. If that happens to many
 * pages, the account has to know, or large messages that fit no gap would come on top of them. */
static void *keep_watch(void *context)
{
    reactor_name_thread("heap");
    for (;; nap()) {
        look();
        if (spare() < watch.least_spare)
            watch.least_spare = spare();
        if (should_trim())
            trim();
        const int64_t waste = watch.least_spare - allowance();
        account_set_waste(watch.counts_waste && waste > 0 ? (uint64_t)waste : 0);
    }
    return context;
}

/* malloc_trim cannot shrink the free end of a thread's heap. Only free() does, once that end is
 * larger than a threshold, which by default may grow to 64 MiB for each thread. */
static void bound_free_ends(const struct settings *settings)
{
#ifdef __GLIBC__
    const uint64_t loops = settings->threads > 0 ? settings->threads : (uint64_t)get_nprocs();
    const uint64_t share = settings->limits.memory_bytes / 8 / loops;
    const int threshold = share < USUAL_SPARE / 2 ? (int)share : USUAL_SPARE / 2;
    (void)mallopt(M_TRIM_THRESHOLD, threshold); /* if these fail, the excess counts as waste */
    (void)mallopt(M_MMAP_THRESHOLD, threshold > MIB ? threshold : MIB);
#endif
    (void)settings;
}

void heap_start_watching(const struct settings *settings, bool counts_waste)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return; /* a sanitizer has its own malloc, and its own memory would count as waste */
#endif
    if (watch.limit != 0)
        return;
    bound_free_ends(settings);
    pthread_t thread = {0};
    watch.counts_waste = counts_waste;
    watch.limit = (int64_t)settings->limits.memory_bytes;
    watch.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    const int result = watch.statm < 0 ? -errno : reactor_thread_start(&thread, keep_watch, NULL);
    if (result < 0)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "cannot watch /proc/self/statm: %s; freed memory may stay with the process",
                       strerror(-result));
    else
        reactor_require(pthread_detach(thread), "pthread_detach");
}
