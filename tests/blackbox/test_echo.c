/* What every stage survives, in echo mode. */
#include "subject.h"

#include <signal.h>
#include <unistd.h>

Test(echo, many_clients_each_get_their_own_bytes)
{
    struct process *server = subject_start_echo();
    int clients[50];
    for (int i = 0; i < 50; i++)
        clients[i] = tcp_connect(server->port);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 50; i++)
            tcp_send_text(clients[i], scratch_printf("client %d, round %d", i, round));
        for (int i = 49; i >= 0; i--)
            tcp_expect_text(clients[i], scratch_printf("client %d, round %d", i, round));
    }
    process_stop(server);
}

Test(echo, a_client_that_does_not_read_costs_no_memory_and_still_gets_64_mib_intact)
{
    const size_t length = (size_t)64 * MIB;
    const uint8_t *data = random_bytes(1, length);
    struct process *server = subject_start_echo();
    const int other = echo_connect(server);
    const long before = usage_status(server, "VmHWM");

    const int fd = tcp_connect(server->port);
    const size_t sent = echo_send_until_blocked(server, fd, data, length);
    cr_assert_lt(sent, length, "it never stopped reading");
    echo_word(other, "still served");
    echo_stream(fd, data, length, sent);
    expect_growth_below(server, before, 8);
    process_stop(server);
}

Test(echo, a_half_close_is_answered_in_full)
{
    const size_t length = (size_t)32 * MIB;
    const uint8_t *data = scratch_allocate(length);
    struct process *server = subject_start_echo();
    const int fd = tcp_connect_narrow(server->port);
    const size_t sent = echo_send_until_blocked(server, fd, data, length);
    tcp_half_close(fd);
    echo_stream(fd, data, sent, sent);
    tcp_expect_closed(fd);
    process_stop(server);
}

Test(echo, resets_and_unread_replies_harm_nobody_and_leak_nothing)
{
    const uint8_t *data = scratch_allocate(MIB);
    struct process *server = subject_start_echo();
    const int steady = echo_connect(server);
    const size_t descriptors = usage_descriptors(server);
    for (int i = 0; i < 40; i++) {
        const int fd = echo_connect(server);
        tcp_send_some(fd, data, i % 4 < 2 ? 1 : MIB);
        if (i % 2 == 0)
            tcp_reset(fd);
        else
            close(fd);
    }
    echo_word(steady, "still here");
    usage_await_descriptors(server, descriptors);
    process_stop(server);
}

Test(echo, a_reset_while_reading_is_paused_does_not_spin)
{
    const size_t length = (size_t)32 * MIB;
    struct process *server = subject_start_echo();
    const int steady = echo_connect(server);
    const size_t descriptors = usage_descriptors(server);
    const int fd = tcp_connect_narrow(server->port);
    echo_send_until_blocked(server, fd, scratch_allocate(length), length);
    tcp_reset(fd);
    usage_await_descriptors(server, descriptors);
    usage_await_idle(server);
    echo_word(steady, "still here");
    process_stop(server);
}

/* Stopping and continuing a process makes epoll_wait fail with EINTR: see signal(7). */
Test(echo, signals_interrupt_nothing)
{
    struct process *server = subject_start_echo();
    const int fd = echo_connect(server);
    for (int i = 0; i < 5; i++) {
        process_pause(server);
        process_resume(server);
        process_signal(server, SIGPIPE);
        echo_word(fd, "again");
    }
    process_stop(server);
}

Test(echo, a_descriptor_reused_within_one_batch_gets_nothing_of_its_last_owner)
{
    struct process *server = subject_start_echo();
    int clients[20];
    for (int i = 0; i < 20; i++)
        clients[i] = echo_connect(server);
    for (int round = 0; round < 5; round++) {
        process_pause(server);
        for (int i = 0; i < 20; i++) {
            tcp_send_text(clients[i], "old");
            tcp_reset(clients[i]);
            clients[i] = tcp_connect(server->port);
            tcp_send_text(clients[i], scratch_printf("new %d", i));
        }
        process_resume(server);
        for (int i = 0; i < 20; i++)
            tcp_expect_text(clients[i], scratch_printf("new %d", i));
    }
    process_stop(server);
}

Test(echo, with_no_descriptors_left_it_logs_once_does_not_spin_and_recovers)
{
    struct process *server =
        subject_start("echo", NULL, &(struct process_limits){.descriptors = 40});
    const int steady = echo_connect(server);
    int crowd[60];
    for (int i = 0; i < 60; i++)
        crowd[i] = tcp_connect(server->port);
    process_await_log(server, "Too many open files");
    usage_await_idle(server);
    echo_word(steady, "still served");
    cr_assert_eq(process_count_log(server, "Too many open files"), 1);

    for (int i = 0; i < 60; i++)
        close(crowd[i]);
    usage_await_idle(server);
    echo_connect(server);
    process_stop(server);
}
