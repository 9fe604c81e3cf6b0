/* A sound server is accused of nothing, even in the states in which a faulty one would be. */
#include "harness/harness.h"
#include "marker/diagnose.h"
#include "marker/provoke.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdlib.h>

static void expect_no_diagnosis(struct recorder *server)
{
    const struct diagnosis verdict = diagnose(server);
    cr_assert_null(verdict.name, "%s: [%s] %s", server->process->path, verdict.name, verdict.text);
}

/* Returns a client that has sent until the server stopped reading. */
static int fill_up(const struct recorder *server)
{
    static const char bytes[65536] = "never read";
    const int client = tcp_connect_narrow(server->process->port);
    tcp_send_text(client, "hello");
    tcp_expect_text(client, "hello");
    while (tcp_send_some(client, bytes, sizeof bytes) > 0 ||
           (marker_await_asleep(server) && tcp_send_some(client, bytes, sizeof bytes) > 0))
        continue;
    return client;
}

static void try_stages(int first, int last)
{
    for (int stage = first; stage <= last; stage++) {
        struct recorder *server =
            marker_start(stage_server_path(stage), WORDS("--mode", "echo"), NULL);
        provoke_interruptions(server);
        provoke_half_close(server, PROVOKE_ECHO);
        provoke_broken_pipe(server);
        fill_up(server);
        tcp_half_close(fill_up(server));
        tcp_reset(fill_up(server));
        recorder_exhaust_descriptors(server);
        tcp_connect(server->process->port);
        tcp_connect(server->process->port);
        expect_no_diagnosis(server);
        process_stop(server->process);
        expect_no_diagnosis(server);
    }
}

Test(sound, stages_01_to_03_get_no_diagnosis)
{
    try_stages(1, 3);
}

Test(sound, stages_04_to_06_get_no_diagnosis)
{
    try_stages(4, 6);
}

Test(sound, stages_07_to_09_get_no_diagnosis)
{
    try_stages(7, 9);
}

/* While a shutdown waits for a client to read, the main thread wakes each loop
 * every millisecond. */
Test(sound, a_loop_that_another_thread_keeps_waking_is_not_spinning)
{
    struct recorder *server = marker_start(
        stage_server_path(9), WORDS("--mode", "echo", "--shutdown-seconds", "60"), NULL);
    fill_up(server);
    process_signal(server->process, SIGTERM);
    deadline_sleep_ms(1000); /* so that there are many wake-ups to judge */
    expect_no_diagnosis(server);
    process_kill(server->process);
}

Test(sound, a_loop_that_reads_its_timer_is_not_ignoring_it)
{
    enum {
        MANY_CALLS = 1500
    };
    harness_must(setenv("SPECIMEN", "ticks", true), "setenv");
    struct recorder *server = marker_start("build/specimens/plain/events", NULL, NULL);
    for (struct deadline deadline = deadline_start(); recorder_read(server)->count < MANY_CALLS;) {
        deadline_sleep_ms(100);
        deadline_pause(deadline, "the timer to tick many times");
    }
    process_kill(server->process);
    expect_no_diagnosis(server);
}
