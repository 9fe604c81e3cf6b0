#include "dashboard/scan.h"

#include "reactor/clock.h"
#include "reactor/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* Time and not a count of rows, since one name may be a thousand times as long as another. */
    SLICE_NS = 250 * 1000,
};

struct scan {
    struct task task;
    struct list link; /* in scanner->waiting */
    struct scanner *scanner;
    const struct listing *listing;
    size_t worker_index;
    struct scan_cursor cursor;
    struct selection selection;
    atomic_bool is_cancelled; /* the one field that is written while another loop has it */
    scan_callback *done;
    void *context;
};

static void run_slice(struct task *task);

static void post_slice(struct scan *scan)
{
    const struct scanner *scanner = scan->scanner;
    struct event_loop *worker_loop = broker_loop(scanner->broker, scan->worker_index);
    scan->task.run = run_slice;
    event_loop_post(listing_is_per_worker(scan->listing) ? worker_loop : scanner->loop,
                    &scan->task);
}

static void send_out_next(struct scanner *scanner)
{
    if (scanner->out != NULL || scanner->is_stopped || list_is_empty(&scanner->waiting))
        return;
    scanner->out = CONTAINER_OF(list_pop(&scanner->waiting), struct scan, link);
    post_slice(scanner->out);
}

static void come_back(struct task *task)
{
    struct scan *scan = CONTAINER_OF(task, struct scan, task);
    struct scanner *scanner = scan->scanner;
    if (!scan->is_cancelled)
        scan->done(&scan->selection, scan->context);
    selection_free(&scan->selection);
    free(scan);
    scanner->out = NULL;
    send_out_next(scanner);
}

static void run_slice(struct task *task)
{
    struct scan *scan = CONTAINER_OF(task, struct scan, task);
    struct broker *broker = scan->scanner->broker;
    const uint64_t end_ns = reactor_now_ns() + SLICE_NS;
    while (!scan->is_cancelled && listing_step(scan->listing, broker, scan->worker_index,
                                               &scan->cursor, &scan->selection)) {
        if (reactor_now_ns() >= end_ns) {
            post_slice(scan);
            return;
        }
    }

    broker_scan_end(broker, &scan->cursor);
    if (listing_is_per_worker(scan->listing) && ++scan->worker_index < broker_loop_count(broker)) {
        post_slice(scan);
        return;
    }
    scan->task.run = come_back;
    event_loop_post(scan->scanner->loop, &scan->task);
}

void scanner_init(struct scanner *scanner, struct broker *broker, struct event_loop *loop)
{
    *scanner = (struct scanner){.broker = broker, .loop = loop};
    list_init(&scanner->waiting);
}

struct recall {
    struct scanner *scanner;
    bool is_back;
};

static void recall_on_loop(void *context)
{
    struct recall *recall = context;
    recall->scanner->is_stopped = true;
    recall->is_back = recall->scanner->out == NULL;
}

static void do_nothing(void *context)
{
    (void)context;
}

void scanner_stop(struct scanner *scanner)
{
    for (struct recall recall = {scanner, false};;) {
        event_loop_call(scanner->loop, recall_on_loop, &recall);
        if (recall.is_back)
            break;
        (void)nanosleep(&(struct timespec){.tv_nsec = SLICE_NS}, NULL); /* early is harmless */
    }
    /* The worker that sent it back may still be inside event_loop_post, waking our loop. */
    for (size_t i = 0; i < broker_loop_count(scanner->broker); i++)
        event_loop_call(broker_loop(scanner->broker, i), do_nothing, NULL);
}

struct scan *scan_start(struct scanner *scanner, const struct listing *listing,
                        const struct query *query, scan_callback *done, void *context)
{
    struct scan *scan = reactor_alloc(sizeof *scan);
    *scan = (struct scan){
        .scanner = scanner,
        .listing = listing,
        .selection.query = *query,
        .done = done,
        .context = context,
    };
    list_append(&scanner->waiting, &scan->link);
    send_out_next(scanner);
    return scan;
}

void scan_cancel(struct scan *scan)
{
    if (scan == scan->scanner->out) {
        scan->is_cancelled = true;
        return;
    }
    list_remove(&scan->link);
    free(scan);
}
