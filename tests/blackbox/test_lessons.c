/* What sets one stage apart from the others. */
#include "subject.h"

#include <unistd.h>

Test(lesson, with_one_thread_the_second_client_waits_for_the_first_to_leave)
{
    subject_must_be(1, 1);
    struct process *server = subject_start("echo", WORDS("--threads", "1"), NULL);
    const int first = echo_connect(server);
    const int second = tcp_connect(server->port);
    tcp_send_text(second, "my turn?");
    echo_word(first, "not yet");
    usage_await_idle(server);
    expect(!tcp_readable_within(second, 0), "with --threads 1, the second client should wait until "
                                            "the first has left, but it was answered or closed");
    close(first);
    tcp_expect_text(second, "my turn?");
    subject_stop(server);
}

Test(lesson, select_refuses_descriptors_past_fd_setsize_and_serves_the_rest)
{
    subject_must_be(2, 2);
    if (!tcp_make_room(1100))
        cr_skip_test("the descriptor limit is too low");
    struct process *server = subject_start_echo();
    subject_try_bursts();
    const int batch = subject_backlog(100);
    int clients[1100];
    for (int i = 0; i < 1100; i++) {
        clients[i] = tcp_connect(server->port);
        if (i % batch == batch - 1)
            marker_await_asleep(subject_recorder());
    }
    tcp_expect_closed(clients[1099]);
    process_await_log(server, "FD_SETSIZE");
    echo_word(clients[1000], "below the wall");

    const size_t descriptors = usage_descriptors(server);
    close(clients[0]);
    usage_await_descriptors(server, descriptors - 1);
    echo_connect(server);
    subject_stop(server);
}

Test(lesson, replies_keep_their_order_behind_slow_work)
{
    subject_must_be(6, 8);
    struct process *server = subject_start("echo", WORDS("--slow-ms", "300"), NULL);
    model_expect_ordered_replies(subject_recorder());
    const int fd = echo_connect(server);
    for (const char *const *word = WORDS("slow", "1", "2", "slow", "3"); *word != NULL; word++) {
        tcp_send_text(fd, *word);
        deadline_sleep_ms(10); /* so that each is a read, and a job, of its own */
    }
    tcp_expect_text(fd, "slow12slow3");
    subject_stop(server);
}

Test(lesson, slow_work_for_one_client_does_not_stall_the_next)
{
    subject_must_be(7, 8);
    struct process *server = subject_start("echo", WORDS("--slow-ms", "600000"), NULL);
    const int slow = echo_connect(server);
    const int quick = echo_connect(server);
    tcp_send_text(slow, "slow");
    usage_await_idle(server);
    echo_word(quick, "quick");
    expect(!tcp_readable_within(slow, 0),
           "we sent \"slow\", and it was answered before --slow-ms had passed");
    process_kill(server);
}

Test(lesson, one_thread_serves_every_client)
{
    subject_must_be(2, 6);
    struct process *server = subject_start_echo();
    for (int i = 0; i < 20; i++)
        echo_connect(server);
    const long threads = usage_status(server, "Threads");
    expect(threads == 1, "with 20 clients, expected one thread, but there are %ld", threads);
    subject_stop(server);
}
