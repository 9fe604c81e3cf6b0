/* Whether the server works as its stage does. Every test begins with the stage's structure, so a
 * server of another kind passes none of them. */
#include "subject.h"

#include <string.h>

static struct recorder *start_and_judge(const char *const *flags)
{
    subject_start("echo", flags, NULL);
    model_expect_structure(subject_recorder(), subject_stage());
    return subject_recorder();
}

static bool takes_flags(const char *const *flags)
{
    struct recorder *trial =
        recorder_start(subject_path(), process_join_words(WORDS("--port", "0"), flags), NULL);
    for (struct deadline deadline = deadline_start();
         !strstr(process_output(trial->process), "listening on ");) {
        if (process_has_ended(trial->process))
            return false;
        deadline_pause(deadline, "the server to listen, or to refuse its flags");
    }
    process_kill(trial->process);
    return true;
}

/* The first run has none of the pool's flags, so that a server with no pool is told just that. */
static void expect_a_pool(void)
{
    const char *const *flags = WORDS("--threads", "3", "--slow-ms", "60000");
    struct recorder *plain = start_and_judge(NULL);
    if (usage_status(plain->process, "Threads") == 1 && !takes_flags(flags))
        marker_accuse("wrong-model", "Stage 07 gives the work to a pool. Yours has one thread, and "
                                     "refuses `--threads 3 --slow-ms 60000`.");
    subject_stop(plain->process);
    model_expect_bounded_pool(start_and_judge(flags));
    process_kill(subject_recorder()->process);
}

static struct recorder *start_a_pool(void)
{
    expect_a_pool();
    return start_and_judge(WORDS("--threads", "3", "--slow-ms", "300"));
}

static void expect_sessions(void)
{
    subject_stop(start_and_judge(NULL)->process);
    struct process *server = subject_start_mqtt();
    model_expect_sessions(subject_recorder());
    subject_stop(server);
}

Test(model, each_client_has_a_thread_that_blocks)
{
    subject_must_be(1, 1);
    subject_stop(start_and_judge(NULL)->process);
}

Test(model, one_thread_waits_in_select)
{
    subject_must_be(2, 2);
    subject_stop(start_and_judge(NULL)->process);
}

Test(model, one_thread_waits_in_poll)
{
    subject_must_be(3, 3);
    subject_stop(start_and_judge(NULL)->process);
}

Test(model, one_thread_waits_in_level_triggered_epoll)
{
    subject_must_be(4, 4);
    subject_stop(start_and_judge(NULL)->process);
}

Test(model, one_thread_waits_in_edge_triggered_epoll_and_drains_each_socket)
{
    subject_must_be(5, 5);
    struct recorder *server = start_and_judge(NULL);
    provoke_burst(server, PROVOKE_ECHO);
    provoke_long_input(server, PROVOKE_ECHO);
    subject_stop(server->process);
}

Test(model, one_thread_gives_each_connection_a_read_budget)
{
    subject_must_be(6, 6);
    struct recorder *server = start_and_judge(NULL);
    provoke_long_input(server, PROVOKE_ECHO);
    model_expect_read_budget(server);
    subject_stop(server->process);
}

Test(model, one_thread_does_the_io_and_a_bounded_pool_the_work)
{
    subject_must_be(7, 7);
    expect_a_pool();
}

Test(model, the_pool_keeps_each_connections_replies_in_order)
{
    subject_must_be(7, 7);
    struct recorder *server = start_a_pool();
    model_expect_ordered_replies(server);
    subject_stop(server->process);
}

Test(model, every_finished_job_wakes_the_io_thread)
{
    subject_must_be(7, 7);
    struct recorder *server = start_a_pool();
    model_expect_pool_wake_ups(server);
    subject_stop(server->process);
}

Test(model, an_acceptor_hands_each_connection_to_a_loop_that_keeps_it)
{
    subject_must_be(8, 8);
    struct recorder *server = start_and_judge(NULL);
    provoke_hand_offs(server, PROVOKE_ECHO);
    subject_stop(server->process);
}

Test(model, a_session_keeps_messages_for_a_client_that_is_away)
{
    subject_must_be(9, 9);
    expect_sessions();
}

Test(model, a_message_is_synced_before_its_puback)
{
    subject_must_be(9, 9);
    expect_sessions();
    struct process *server = subject_start("mqtt", WORDS("--data-dir", scratch_folder()), NULL);
    model_expect_sync_before_ack(subject_recorder());
    subject_stop(server);
}
