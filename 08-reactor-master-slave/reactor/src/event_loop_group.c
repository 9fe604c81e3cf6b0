/* Starts a set of loops, and brings them to rest together. The main thread runs this, except for
 * the functions that it hands to event_loop_call. */
#include "../event_loop_group.h"

#include "../clock.h"
#include "../memory.h"
#include "channel_private.h"
#include "event_loop_private.h"

#include <sched.h>
#include <stdio.h>

struct event_loop_group {
    _Atomic size_t next;
    size_t size;
    struct event_loop loops[];
};

size_t event_loop_group_default_size(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) < 0)
        return 1;
    return (size_t)CPU_COUNT(&cpus);
}

static void stop_and_free(struct event_loop_group *group)
{
    for (size_t i = 0; i < group->size; i++)
        event_loop_stop(&group->loops[i]);
    free(group);
}

static void configure(struct event_loop *loop, size_t index,
                      const struct event_loop_group_options *options)
{
    const char *name = options->name != NULL ? options->name : "loop";
    if (options->unnumbered)
        (void)snprintf(loop->name, sizeof loop->name, "%s", name);
    else
        (void)snprintf(loop->name, sizeof loop->name, "%.9s-%hu", name, (uint16_t)(index + 1));
    loop->index = index;
    loop->trigger = options->trigger;
    loop->unpooled = options->unpooled;
}

int event_loop_group_start(struct event_loop_group **group,
                           const struct event_loop_group_options *options)
{
    size_t size = options->loops != 0 ? options->loops : event_loop_group_default_size();
    struct event_loop_group *started =
        reactor_alloc_zeroed(sizeof *started + size * sizeof *started->loops);
    for (; started->size < size; started->size++) {
        struct event_loop *loop = &started->loops[started->size];
        configure(loop, started->size, options);
        int result = event_loop_start(loop);
        if (result < 0) {
            stop_and_free(started);
            return result;
        }
    }
    *group = started;
    return 0;
}

size_t event_loop_group_size(const struct event_loop_group *group)
{
    return group->size;
}

struct event_loop *event_loop_group_at(const struct event_loop_group *group, size_t index)
{
    return (struct event_loop *)&group->loops[index];
}

struct event_loop *event_loop_group_next(struct event_loop_group *group)
{
    return &group->loops[atomic_fetch_add(&group->next, 1) % group->size];
}

static void enter_phase(struct event_loop *loop, enum loop_phase phase)
{
    loop->phase = phase;
    while (!list_is_empty(&loop->services)) {
        struct loop_service *service = CONTAINER_OF(loop->services.next, struct loop_service, link);
        service->stop(service);
    }
    for (uint32_t slot = 0; slot < loop->channels.count; slot++) {
        if (loop->channels.slots[slot].channel != NULL)
            channel_follow_shutdown(loop->channels.slots[slot].channel);
    }
}

static void deadline_passed(struct timer *timer)
{
    enter_phase(CONTAINER_OF(timer, struct event_loop, deadline), LOOP_ABORTING);
}

struct shutdown_order {
    struct event_loop *loop;
    uint64_t deadline_ms;
};

static void begin_shutdown(void *context)
{
    const struct shutdown_order *order = context;
    order->loop->deadline.run = deadline_passed;
    event_loop_schedule(order->loop, &order->loop->deadline, order->deadline_ms);
    enter_phase(order->loop, LOOP_CLOSING);
}

/* A group is quiescent when none of its loops has a channel or any work left. */
struct quiescence_check {
    struct event_loop *loop; /* the one being asked */
    bool busy;
    uint64_t tasks_run;
};

static void report_activity(void *context)
{
    struct quiescence_check *check = context;
    const struct event_loop *loop = check->loop;
    check->busy |= loop->channels.taken > 0 || loop->jobs_away > 0 || event_loop_has_work(loop);
    check->tasks_run += loop->tasks_run;
}

static struct quiescence_check check_all_loops(struct event_loop_group *group)
{
    struct quiescence_check check = {0};
    for (size_t i = 0; i < group->size; i++) {
        check.loop = &group->loops[i];
        event_loop_call(check.loop, report_activity, &check);
    }
    return check;
}

/* One round of idle answers proves nothing: a loop not yet asked may post to one already asked.
 * Two rounds do, if no task ran between them but the questions themselves. */
static bool is_quiescent(struct event_loop_group *group)
{
    struct quiescence_check first = check_all_loops(group);
    if (first.busy)
        return false;
    struct quiescence_check second = check_all_loops(group);
    return !second.busy && second.tasks_run == first.tasks_run + group->size;
}

void event_loop_group_shutdown(struct event_loop_group *group, uint64_t deadline_ms)
{
    for (size_t i = 0; i < group->size; i++) {
        struct shutdown_order order = {&group->loops[i], deadline_ms};
        event_loop_call(order.loop, begin_shutdown, &order);
    }
    while (!is_quiescent(group))
        (void)nanosleep(&(struct timespec){.tv_nsec = REACTOR_NS_PER_MS},
                        NULL); /* early is harmless */
    stop_and_free(group);
}
