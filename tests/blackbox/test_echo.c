/* What every stage survives, in echo mode. */
#include "subject.h"

#include <unistd.h>

Test(echo, many_clients_each_get_their_own_bytes)
{
    struct process *server = subject_start_echo();
    subject_try_bursts();
    int clients[50];
    for (int i = 0; i < 50; i++)
        clients[i] = echo_connect(server);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 50; i++)
            tcp_send_text(clients[i], scratch_printf("client %d, round %d", i, round));
        for (int i = 49; i >= 0; i--)
            tcp_expect_text(clients[i], scratch_printf("client %d, round %d", i, round));
    }
    subject_stop(server);
}

Test(echo, a_client_that_does_not_read_costs_no_memory_and_still_gets_64_mib_intact)
{
    const size_t length = (size_t)64 * MIB;
    const uint8_t *data = random_bytes(1, length);
    struct process *server = subject_start_echo();
    subject_try_streams();
    const int other = echo_connect(server);
    const long before = subject_peak_kib(server);

    const int fd = echo_connect(server);
    const size_t sent = echo_send_until_blocked(server, fd, data, length);
    expect(sent < length, "our client sent 64 MiB and read nothing, and your server took it all. "
                          "Those bytes were either dropped or kept in memory");
    echo_word(other, "still served");
    echo_stream(fd, data, length, sent);
    expect_growth_below(server, before, 8);
    subject_stop(server);
}

Test(echo, a_half_close_is_answered_in_full)
{
    const size_t length = (size_t)32 * MIB;
    const uint8_t *data = random_bytes(4, length);
    struct process *server = subject_start_echo();
    subject_try_streams();
    provoke_half_close(subject_recorder(), PROVOKE_ECHO);
    const int fd = tcp_connect_narrow(server->port);
    echo_word(fd, "hello");
    const size_t sent = echo_send_until_blocked(server, fd, data, length);
    tcp_half_close(fd);
    echo_stream(fd, data, sent, sent);
    tcp_expect_closed(fd);
    subject_require_faults();
    subject_stop(server);
}

/* A child may answer before its parent has closed its own copy of the socket. */
static size_t count_descriptors_at_rest(const struct process *server)
{
    marker_await_asleep(subject_recorder());
    return usage_descriptors(server);
}

Test(echo, resets_and_unread_replies_harm_nobody_and_leak_nothing)
{
    const uint8_t *data = scratch_allocate(MIB);
    struct process *server = subject_start_echo();
    provoke_long_input(subject_recorder(), PROVOKE_ECHO);
    const int steady = echo_connect(server);
    const size_t descriptors = count_descriptors_at_rest(server);
    for (int i = 0; i < 40; i++) {
        const int fd = echo_connect(server);
        const bool at_once = i < 4; /* the server finds the bytes and the end together */
        if (at_once)
            marker_pause(subject_recorder());
        tcp_send_some(fd, data, i % 4 < 2 ? 1 : MIB);
        if (i % 2 == 0)
            tcp_reset(fd);
        else
            close(fd);
        if (at_once) {
            process_resume(server);
            usage_await_descriptors(server, descriptors);
        }
    }
    echo_word(steady, "still here");
    usage_await_descriptors(server, descriptors);
    subject_stop(server);
}

Test(echo, a_reset_while_reading_is_paused_does_not_spin)
{
    const size_t length = (size_t)32 * MIB;
    struct process *server = subject_start_echo();
    subject_try_streams();
    const int steady = echo_connect(server);
    const size_t descriptors = count_descriptors_at_rest(server);
    const int fd = tcp_connect_narrow(server->port);
    echo_word(fd, "hello");
    echo_send_until_blocked(server, fd, scratch_allocate(length), length);
    tcp_reset(fd);
    usage_await_descriptors(server, descriptors);
    usage_await_idle(server);
    echo_word(steady, "still here");
    subject_stop(server);
}

Test(echo, signals_interrupt_nothing)
{
    struct process *server = subject_start_echo();
    provoke_interruptions(subject_recorder());
    subject_require_faults();
    subject_stop(server);
}

Test(echo, a_write_to_a_client_that_has_gone_harms_nobody)
{
    struct process *server = subject_start_unprotected("echo", NULL, NULL);
    provoke_broken_pipe(subject_recorder());
    subject_stop(server);
}

Test(echo, a_reply_that_does_not_fit_in_one_write_arrives_whole)
{
    struct process *server = subject_start_echo();
    provoke_short_writes(subject_recorder(), PROVOKE_ECHO);
    subject_require_faults();
    subject_stop(server);
}

Test(echo, it_sleeps_while_its_clients_are_silent)
{
    struct process *server = subject_start_echo();
    echo_connect(server);
    echo_connect(server);
    usage_await_idle(server);
    subject_stop(server);
}

Test(echo, a_descriptor_reused_within_one_batch_gets_nothing_of_its_last_owner)
{
    struct process *server = subject_start_echo();
    subject_try_bursts();
    int clients[20];
    const int count = subject_backlog(20);
    for (int i = 0; i < count; i++)
        clients[i] = echo_connect(server);
    for (int round = 0; round < 5; round++) {
        marker_pause(subject_recorder());
        for (int i = 0; i < count; i++) {
            tcp_send_text(clients[i], "old");
            tcp_reset(clients[i]);
            clients[i] = tcp_connect(server->port);
            tcp_send_text(clients[i], scratch_printf("new %d", i));
        }
        process_resume(server);
        for (int i = 0; i < count; i++)
            tcp_expect_text(clients[i], scratch_printf("new %d", i));
    }
    subject_stop(server);
}

static void expect_one_log_line(struct process *server, const char *text)
{
    process_await_log(server, text);
    const size_t lines = process_count_log(server, text);
    expect(lines == 1, "expected one log line with \"%s\", but found %zu", text, lines);
}

Test(echo, with_no_descriptors_left_it_logs_once_does_not_spin_and_recovers)
{
    enum {
        LIMIT = 40,
        TOO_MANY = 4
    };
    struct process *server =
        subject_start("echo", NULL, &(struct process_limits){.descriptors = LIMIT});
    subject_try_bursts();
    const int steady = echo_connect(server);
    int crowd[LIMIT + TOO_MANY];
    int count = 0;
    while (count < LIMIT && usage_descriptors(server) < LIMIT)
        crowd[count++] = echo_connect(server);
    for (int i = 0; i < TOO_MANY; i++)
        crowd[count++] = tcp_connect(server->port);
    usage_await_idle(server);
    echo_word(steady, "still served");

    /* A server with a process for each client never runs out, so it has nothing to log. */
    const bool has_run_out = count < LIMIT + TOO_MANY;
    if (has_run_out)
        expect_one_log_line(server, "Too many open files");

    for (int i = 0; i < count; i++)
        close(crowd[i]);
    usage_await_idle(server);
    echo_connect(server);
    subject_stop(server);
}
