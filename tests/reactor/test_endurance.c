/* A loop that is held up, a log that is not read, and the tools for a memory limit. */
#include "rig/rig.h"

#include "reactor/clock.h"
#include "reactor/framers.h"
#include "reactor/idle_state.h"
#include "reactor/log.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(endurance, .init = rig_start, .fini = rig_stop, .timeout = 90);

enum {
    IDLE_MS = 50,
    HELD_UP_MS = 200,
    LOG_LINES = 3000, /* of 900 bytes, so more than the log's queue holds */
    REPORTING_STEP = 64 << 10,
};

static struct handler_context *idle;
static int peer;

static void watch_lines(struct channel *channel)
{
    line_framer_add(channel, 100);
    idle = idle_state_add(channel, 0, 0);
    rig_record(channel);
}

static const char *sent_during_the_delay;

/* Timers run after the turn's reads, so the idle timer comes next with this input still unread. */
static void send_just_before_the_idle_timer(struct timer *timer)
{
    (void)timer;
    tcp_send_text(peer, sent_during_the_delay);
    tcp_await_sent(peer);
}

static void hold_up_the_loop(struct channel *channel)
{
    static struct timer sender = {.run = send_just_before_the_idle_timer};
    event_loop_schedule(channel_loop(channel), &sender, IDLE_MS / 2);
    idle_state_set(idle, IDLE_MS, 0);
    deadline_sleep_ms(HELD_UP_MS);
}

Test(endurance, input_that_waits_in_the_socket_is_read_before_a_peer_is_called_idle)
{
    peer = rig_open(watch_lines);
    sent_during_the_delay = "ping\n";
    rig_do(hold_up_the_loop);
    rig_expect("read:ping read-idle");
}

static void send_the_rest(struct timer *timer)
{
    (void)timer;
    tcp_send_text(peer, "ng\n");
    tcp_await_sent(peer);
}

static void hold_up_the_loop_in_mid_line(struct channel *channel)
{
    static struct timer finisher = {.run = send_the_rest};
    event_loop_schedule(channel_loop(channel), &finisher, 2 * (uint64_t)IDLE_MS);
    hold_up_the_loop(channel);
}

Test(endurance, a_peer_that_was_in_mid_message_during_our_delay_may_finish_it)
{
    peer = rig_open(watch_lines);
    sent_during_the_delay = "pi";
    rig_do(hold_up_the_loop_in_mid_line);
    rig_expect("read:ping read-idle");
}

static uint64_t read_at_ns;

static void read_late_in_a_long_turn(struct channel *channel)
{
    idle_state_set(idle, IDLE_MS, 0);
    deadline_sleep_ms(IDLE_MS + 1); /* this is the long turn itself */
    tcp_send_text(peer, "ping\n");
    tcp_await_sent(peer);
    read_at_ns = reactor_coarse_ns();
    channel_drain_input(channel);
}

Test(endurance, input_that_is_read_late_in_a_long_turn_counts_from_when_it_was_read)
{
    peer = rig_open(watch_lines);
    rig_do(read_late_in_a_long_turn);
    rig_expect("read:ping read-idle");
    cr_assert_geq((reactor_now_ns() - read_at_ns) / REACTOR_NS_PER_MS, IDLE_MS);
}

static void note_memory(struct channel *channel)
{
    (void)channel;
    const uint64_t used = reactor_memory_used();
    if (used < REPORTING_STEP)
        rig_note("little");
    else
        rig_note(used > RIG_FLOOD / 2 && used < 2 * (uint64_t)RIG_FLOOD ? "flood" : "wrong");
}

Test(endurance, unsent_output_is_counted_until_it_is_sent)
{
    peer = rig_open(rig_record);
    rig_do(rig_flood);
    rig_expect("unwritable");
    rig_do(note_memory);
    tcp_expect(peer, rig_flood_bytes(), RIG_FLOOD);
    rig_expect("flood flood:ok writable");
    rig_do(note_memory);
    rig_expect("little");
}

static void fill_until_unwritable(struct channel *channel)
{
    event_loop_limit_output(channel_loop(channel), 2048);
    while (channel_is_writable(channel))
        rig_write(channel, "0123456789", NULL);
    rig_note(channel_queued_bytes(channel) <= 2048 ? "within" : "beyond");
}

Test(endurance, a_loop_past_its_output_limit_queues_no_more_than_the_socket_refuses)
{
    peer = rig_open(rig_record);
    rig_do(fill_until_unwritable);
    rig_expect("within unwritable");
}

static int log_pipe[2];

static struct tally {
    long written;
    long reported_as_dropped;
} tally;

static void *read_log(void *context)
{
    FILE *log = fdopen(log_pipe[0], "r");
    char line[1024];
    while (fgets(line, sizeof line, log) != NULL) {
        if (strstr(line, "log lines were dropped") != NULL)
            tally.reported_as_dropped += strtol(line, NULL, 10);
        else
            tally.written += strlen(line) == 901;
    }
    fclose(log);
    return context;
}

static void log_many_lines(void *context)
{
    (void)context;
    for (int i = 0; i < LOG_LINES; i++)
        reactor_log("%900d", i);
}

static void pipe_the_log(void)
{
    harness_must(pipe(log_pipe), "pipe");
    harness_must(dup2(log_pipe[1], STDERR_FILENO), "dup2");
    close(log_pipe[1]);
}

static void finish_the_log(pthread_t reader)
{
    reactor_log_flush();
    rig_capture_log(); /* which closes the pipe */
    pthread_join(reader, NULL);
}

Test(endurance, lines_past_the_queue_of_an_unread_log_are_dropped_and_counted)
{
    pthread_t reader;
    pipe_the_log();
    event_loop_call(rig_loop(0), log_many_lines, NULL);
    cr_assert_eq(pthread_create(&reader, NULL, read_log, NULL), 0);
    finish_the_log(reader);
    cr_assert_gt(reactor_log_dropped(), 0);
    cr_assert_eq(tally.reported_as_dropped, (long)reactor_log_dropped());
    cr_assert_eq(tally.written + tally.reported_as_dropped, LOG_LINES);
}

static void *read_log_late(void *context)
{
    deadline_sleep_ms(HELD_UP_MS);
    return read_log(context);
}

Test(endurance, a_shutdown_waits_for_a_slow_reader_and_loses_no_line)
{
    pthread_t reader;
    pipe_the_log();
    cr_assert_eq(pthread_create(&reader, NULL, read_log_late, NULL), 0);
    reactor_log_prepare_exit();
    log_many_lines(NULL);
    finish_the_log(reader);
    cr_assert_eq(tally.written, LOG_LINES);
}
