/* The recorder, on our own stages. tests/marker tries it on servers in other styles. */
#include "harness/harness.h"
#include "recorder/recorder.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

static struct recorder *record_stage(int number)
{
    struct recorder *recorder =
        recorder_start(stage_server_path(number), WORDS("--port", "0"), NULL);
    recorder->process->port = process_await_port(recorder->process, 0);
    return recorder;
}

static void round_trip(int client, const char *text)
{
    tcp_send_text(client, text);
    tcp_expect_text(client, text);
}

/* Waits for a call whose description holds this text. */
static struct call await_call(const struct recorder *recorder, const char *text)
{
    for (struct deadline deadline = deadline_start();; deadline_pause(deadline, text)) {
        const struct recording *recording = recorder_read(recorder);
        for (size_t i = 0; i < recording->count; i++) {
            if (strstr(call_describe(&recording->calls[i]), text))
                return recording->calls[i];
        }
    }
}

Test(recorder, sees_each_stage_read_and_write)
{
    static const int stages[] = {1, 2, 3, 4, 5, 7, 8};
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
        struct recorder *recorder = record_stage(stages[i]);
        int client = tcp_connect(recorder->process->port);
        round_trip(client, "hello");
        struct call written = await_call(recorder, ", 5) = 5 \"hello\"");
        struct call taken = await_call(recorder, "= 5 \"hello\"");
        cr_assert(taken.action == CALL_READ && written.action == CALL_WRITE);
        cr_assert(written.connection == 1 && written.peer_port == recorder_client_port(client));
        cr_assert(written.total_read == 5 && written.total_written == 5 && written.caller != 0);
        cr_assert_eq(taken.blocking, stages[i] == 1);
        cr_assert_eq((taken.interest & EPOLLET) != 0, stages[i] == 5 || stages[i] == 7);
        process_stop(recorder->process);
    }
}

Test(recorder, shows_where_a_killed_server_slept)
{
    struct recorder *recorder = record_stage(3);
    await_call(recorder, "has not returned");
    usage_await_idle(recorder->process);
    process_kill(recorder->process);
    const struct recording *recording = recorder_read(recorder);
    cr_assert_str_eq(call_describe(&recording->calls[recording->count - 1]),
                     "poll(2 descriptors, no timeout) has not returned");
}

Test(recorder, follows_a_short_write_with_an_edge)
{
    struct recorder *recorder = record_stage(5);
    recorder_shorten_writes(recorder, 3);
    round_trip(tcp_connect(recorder->process->port), "a reply in many pieces");
    struct call shortened = await_call(recorder, ", 22) = 3");
    cr_assert(shortened.injected && memcmp(shortened.unsent, "eply", 4) == 0);
    await_call(recorder, ", 19) = -1 EAGAIN (injected)");
    process_stop(recorder->process);
}

Test(recorder, interrupts_only_where_linux_could)
{
    for (int stage = 3; stage <= 4; stage++) {
        struct recorder *recorder = record_stage(stage);
        recorder_interrupt(recorder, 2);
        round_trip(tcp_connect(recorder->process->port), "hello");
        usage_await_idle(recorder->process);
        const struct recording *recording = recorder_read(recorder);
        size_t interrupted = 0;
        for (size_t i = 0; i < recording->count; i++)
            interrupted += recording->calls[i].error == EINTR;
        cr_assert_eq(interrupted, stage == 4 ? 2 : 0);
        process_stop(recorder->process);
    }
}

Test(recorder, gives_emfile_until_a_descriptor_is_closed)
{
    struct recorder *recorder = record_stage(4);
    int first = tcp_connect(recorder->process->port);
    round_trip(first, "one");
    recorder_exhaust_descriptors(recorder);
    int second = tcp_connect(recorder->process->port);
    await_call(recorder, "EMFILE (injected)");
    close(first);
    round_trip(second, "two");
    process_stop(recorder->process);
}

Test(recorder, keeps_the_start_and_the_end_of_a_long_run)
{
    struct recorder *recorder = record_stage(4);
    int client = tcp_connect(recorder->process->port);
    static const char filler[20000] = {0};
    recorder_shorten_writes(recorder, 1);
    tcp_send(client, filler, sizeof filler);
    tcp_expect(client, filler, sizeof filler);
    process_stop(recorder->process);
    const struct recording *recording = recorder_read(recorder);
    cr_assert(recording->lost > 0 && recording->gap == 16384 && recording->count == 32768);
    cr_assert_eq(recording->calls[0].action, CALL_CREATE);
    cr_assert_eq(recording->calls[recording->count - 1].action, CALL_CLOSE);
}

static const char *folder_in_which(const char *program)
{
    struct process *process = recorder_start(program, NULL, NULL)->process;
    process_expect_success(process);
    return process_output(process);
}

Test(recorder, runs_a_program_in_a_folder_of_its_own_but_a_script_where_it_was_called)
{
    const char *here = scratch_printf("%s\n", scratch_absolute_path(""));
    const char *script = scratch_file("#!/bin/sh\necho \"$(pwd -P)/\"\n");
    harness_must(chmod(script, 0700), "chmod");
    cr_assert_str_eq(folder_in_which(script), here);
    cr_assert_str_neq(folder_in_which("/bin/pwd"), folder_in_which("/bin/pwd"));
}
