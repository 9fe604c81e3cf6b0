/* The loop's three kinds of task, their fairness, and its counters. */
#include "rig/rig.h"

#include "reactor/log.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>

TestSuite(loop, .init = rig_start, .fini = rig_stop, .timeout = 90);

enum {
    PRODUCERS = 4,
    TASKS_EACH = 20000,
    TIMERS = 300,
};

struct numbered_task {
    struct task task;
    size_t *next_expected; /* one for each producer */
    size_t number;
};

static void check_number(struct task *task)
{
    const struct numbered_task *numbered = CONTAINER_OF(task, struct numbered_task, task);
    if (numbered->number != (*numbered->next_expected)++)
        rig_note("out-of-order");
    if (numbered->number == TASKS_EACH - 1)
        rig_note("last");
}

static void *produce(void *next_expected)
{
    struct numbered_task *tasks = scratch_allocate(TASKS_EACH * sizeof *tasks);
    for (size_t i = 0; i < TASKS_EACH; i++) {
        tasks[i] = (struct numbered_task){{.run = check_number}, next_expected, i};
        event_loop_post(rig_loop(0), &tasks[i].task);
    }
    return NULL;
}

Test(loop, runs_each_producers_tasks_once_and_in_order)
{
    static size_t next_expected[PRODUCERS];
    pthread_t threads[PRODUCERS];
    for (size_t i = 0; i < PRODUCERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, produce, &next_expected[i]), 0);
    for (size_t i = 0; i < PRODUCERS; i++)
        pthread_join(threads[i], NULL);
    rig_expect("last last last last");
    rig_expect_silence();
}

static void count_call(void *calls)
{
    *(int *)calls += event_loop_is_current(rig_loop(1));
}

/* Each call races with the loop's going back to sleep; one lost wake-up would hang the test. */
Test(loop, never_sleeps_through_a_task)
{
    int calls = 0;
    for (int i = 0; i < 5000; i++)
        event_loop_call(rig_loop(1), count_call, &calls);
    cr_assert_eq(calls, 5000);
    cr_assert_not(event_loop_is_current(rig_loop(1)));
}

struct measured_timer {
    struct timer timer;
    int64_t due_ms;
    bool cancelled;
};

static struct measured_timer timers[TIMERS];
static int64_t latest_due_ms;
static size_t timers_left;

static void check_timer(struct timer *timer)
{
    const struct measured_timer *measured = CONTAINER_OF(timer, struct measured_timer, timer);
    if (measured->cancelled || timer_is_scheduled(timer))
        rig_note("cancelled-timer-ran");
    if (deadline_now_ms() < measured->due_ms)
        rig_note("early");
    if (--timers_left == 0)
        rig_note("all-ran");
}

static void schedule_at_random(void *context)
{
    struct random random = random_seeded(3);
    for (size_t round = 0; round < 4 * (size_t)TIMERS; round++) {
        struct measured_timer *measured = &timers[random_below(&random, TIMERS)];
        uint64_t delay_ms = random_below(&random, 40);
        measured->timer.run = check_timer;
        measured->due_ms = deadline_now_ms() + (int64_t)delay_ms;
        measured->cancelled = random_below(&random, 3) == 0;
        if (measured->cancelled)
            event_loop_cancel(context, &measured->timer);
        else
            event_loop_schedule(context, &measured->timer, delay_ms);
    }
    for (size_t i = 0; i < TIMERS; i++)
        timers_left += timer_is_scheduled(&timers[i].timer);
}

Test(loop, runs_moved_timers_once_and_never_early_and_cancelled_ones_never)
{
    event_loop_call(rig_loop(0), schedule_at_random, rig_loop(0));
    rig_expect("all-ran");
    rig_expect_silence();
}

static void check_order(struct timer *timer)
{
    int64_t due_ms = CONTAINER_OF(timer, struct measured_timer, timer)->due_ms;
    if (due_ms < latest_due_ms)
        rig_note("out-of-order");
    latest_due_ms = due_ms;
    if (--timers_left == 0)
        rig_note("all-ran");
}

/* Moving each timer in turn from the far future to now fixes their order, whatever the clock. */
static void schedule_in_a_known_order(void *context)
{
    struct random random = random_seeded(4);
    for (size_t i = 0; i < TIMERS; i++) {
        timers[i] = (struct measured_timer){.timer.run = check_order, .due_ms = (int64_t)i};
        event_loop_schedule(context, &timers[i].timer, UINT64_MAX >> random_below(&random, 40));
    }
    for (size_t i = 0; i < TIMERS; i++)
        event_loop_schedule(context, &timers[i].timer, i / 20);
    timers_left = TIMERS;
}

Test(loop, runs_timers_in_the_order_of_their_deadlines)
{
    event_loop_call(rig_loop(0), schedule_in_a_known_order, rig_loop(0));
    rig_expect("all-ran");
}

static void note_task(struct task *task)
{
    (void)task;
    rig_note("task");
}

static void note_tail(struct task *task)
{
    (void)task;
    rig_note("tail");
}

static void queue_one_of_each(struct handler_context *context, struct pipeline_message *message)
{
    static struct task task = {.run = note_task};
    static struct task tail = {.run = note_tail};
    handler_write(context, message, rig_future("flush"));
    event_loop_post_tail(channel_loop(context->channel), &tail);
    event_loop_post(channel_loop(context->channel), &task);
}

static void record_and_queue(struct channel *channel)
{
    static const struct handler handler = {.read = queue_one_of_each};
    rig_record(channel);
    pipeline_add_last(channel, &handler);
}

Test(loop, a_turn_is_input_then_tasks_then_tail_tasks_then_the_flush)
{
    tcp_send_text(rig_open(record_and_queue), "x");
    rig_expect("read:x task tail flush:ok");
}

static atomic_bool keep_going = true;

static void post_again(struct task *task)
{
    if (keep_going)
        event_loop_post(rig_loop(0), task);
}

static void post_tail_again(struct task *task)
{
    if (keep_going)
        event_loop_post_tail(rig_loop(0), task);
}

static void schedule_again(struct timer *timer)
{
    if (keep_going)
        event_loop_schedule(rig_loop(0), timer, 0);
}

static void start_endless_work(struct channel *channel)
{
    static struct task task = {.run = post_again};
    static struct task tail = {.run = post_tail_again};
    static struct timer timer = {.run = schedule_again};
    (void)channel;
    post_again(&task);
    post_tail_again(&tail);
    schedule_again(&timer);
}

Test(loop, endless_tasks_and_timers_do_not_starve_input)
{
    int peer = rig_open(rig_record);
    rig_do(start_endless_work);
    tcp_send_text(peer, "hello");
    rig_expect("read:hello");
    keep_going = false;
}

static int flooder;

/* Puts back what was read, so that the socket is never empty. */
static void refill(struct handler_context *context, struct pipeline_message *message)
{
    (void)context;
    if (keep_going)
        tcp_send_some(flooder, message->bytes.data, message->bytes.length);
}

static void refill_for_ever(struct channel *channel)
{
    static const struct handler handler = {.read = refill};
    pipeline_add_last(channel, &handler);
}

static void note_timer(struct timer *timer)
{
    (void)timer;
    rig_note("timer");
}

static void schedule_a_note(struct task *task)
{
    static struct timer timer = {.run = note_timer};
    note_task(task);
    event_loop_schedule(rig_loop(0), &timer, 1);
}

Test(loop, endless_input_does_not_starve_tasks_and_timers)
{
    enum {
        FLOOD = 300 << 10, /* more than one read takes */
    };
    static struct task task = {.run = schedule_a_note};
    struct rig_pair pair = rig_local_pair(2 * FLOOD);
    flooder = pair.peer;
    tcp_send(flooder, scratch_allocate(FLOOD), FLOOD);
    rig_adopt(pair.fd, refill_for_ever);
    for (struct deadline deadline = deadline_start();
         event_loop_stats(rig_loop(0)).bytes_read < (uint64_t)2 * FLOOD;)
        deadline_pause(deadline, "the flood to go round");
    event_loop_post(rig_loop(0), &task);
    rig_expect("task timer");
    keep_going = false;
}

static void work_slowly(struct channel *channel)
{
    rig_write(channel, "abc", rig_future("write"));
    deadline_sleep_ms(30);
}

Test(loop, counts_its_time_and_its_bytes)
{
    tcp_send_text(rig_open(rig_record), "hello");
    rig_expect("read:hello");
    rig_do(work_slowly);
    rig_expect("write:ok");
    rig_expect_silence();

    struct event_loop_stats stats = event_loop_stats(rig_loop(0));
    cr_assert_eq(stats.channels, 1);
    cr_assert_eq(stats.bytes_read, 5);
    cr_assert_eq(stats.bytes_written, 3);
    cr_assert_gt(stats.io_ns, 0);
    cr_assert_geq(stats.task_ns, 30000000);
    cr_assert_geq(stats.longest_turn_ns, 30000000);
    for (struct deadline deadline = deadline_start();
         event_loop_stats(rig_loop(0)).waiting_ns < stats.waiting_ns + 20000000;)
        deadline_pause(deadline, "a wait that is still going on to be counted");
    cr_assert_geq(event_loop_take_peak_turn_ns(rig_loop(0)), 30000000);
    cr_assert_eq(event_loop_take_peak_turn_ns(rig_loop(0)), 0);
}

static void hog(struct handler_context *context, struct pipeline_message *message)
{
    deadline_sleep_ms(150);
    handler_fire_read(context, message);
}

static void hog_and_record(struct channel *channel)
{
    static const struct handler handler = {.read = hog};
    channel_set_peer(channel, "192.0.2.1:7");
    pipeline_add_last(channel, &handler);
    rig_record(channel);
}

Test(loop, names_the_channel_that_hogs_it)
{
    const char *log = rig_capture_log();
    tcp_send_text(rig_open(hog_and_record), "x");
    rig_expect("read:x");
    rig_await_sleep();
    cr_assert_not_null(strstr(scratch_read_file(log), "(192.0.2.1:7) held worker-1 for"));
}

static void hog_as_a_task(void *context)
{
    (void)context;
    deadline_sleep_ms(150);
}

Test(loop, says_when_tasks_hog_it)
{
    const char *log = rig_capture_log();
    event_loop_call(rig_loop(0), hog_as_a_task, NULL);
    rig_await_sleep();
    cr_assert_not_null(strstr(scratch_read_file(log), "tasks and timers held worker-1 for"));
}

Test(loop, a_group_has_a_loop_for_each_cpu_that_we_may_run_on)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    harness_must(sched_setaffinity(0, sizeof cpus, &cpus), "sched_setaffinity");

    struct event_loop_group *group;
    cr_assert_eq(event_loop_group_start(&group, &(struct event_loop_group_options){0}), 0);
    cr_assert_eq(event_loop_group_size(group), 1);
    event_loop_group_shutdown(group, 0);
}

Test(loop, a_log_line_keeps_text_and_escapes_the_rest)
{
    const char *log = rig_capture_log();
    reactor_log("%s", "a\nb\x1b 温度 \xc2\x9b \xc0\xaf \xed\xa0\x80 \xe4");
    cr_assert_str_eq(scratch_read_file(log),
                     "a\\x0ab\\x1b 温度 \\xc2\\x9b \\xc0\\xaf \\xed\\xa0\\x80 \\xe4\n");
}
