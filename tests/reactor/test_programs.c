/* The examples and the stress programs, as processes, so that they also run under TSan. */
#include "rig/rig.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *example(const char *name)
{
    return scratch_printf("%s/build/%s/tests/reactor/examples/%s",
                          getcwd(scratch_allocate(PATH_MAX), PATH_MAX), stage_variant(), name);
}

static int join_chat(const struct process *chat, const char *name)
{
    int member = tcp_connect(chat->port);
    tcp_expect_text(member, "name?\n");
    tcp_send_text(member, scratch_printf("%s\nhello\n", name));
    tcp_expect_text(member, scratch_printf("%s: hello\n", name));
    return member;
}

Test(examples, chat_passes_lines_to_all_members_and_outlives_one_that_leaves)
{
    struct process *chat = process_start_server(example("chat"), NULL, NULL);
    int first = join_chat(chat, "first");
    tcp_reset(join_chat(chat, "second"));
    tcp_expect_text(first, "second: hello\n");
    join_chat(chat, "third");
    tcp_expect_text(first, "third: hello\n");
    process_stop(chat);
}

Test(examples, chat_drops_a_member_that_does_not_read)
{
    struct process *chat = process_start_server(example("chat"), NULL, NULL);
    join_chat(chat, "deaf");
    int talker = join_chat(chat, "t");
    const char *line = scratch_printf("%1000d\n", 1);
    const char *heard = scratch_printf("t: %s", line);
    for (int lines = 0; process_count_log(chat, "too slow") == 0; lines += 100) {
        cr_assert_lt(lines, 100000);
        for (int i = 0; i < 100; i++) {
            tcp_send_text(talker, line);
            tcp_expect_text(talker, heard);
        }
    }
    process_stop(chat);
}

static int request(const struct process *server, const char *name)
{
    int client = tcp_connect_narrow(server->port);
    tcp_send_text(client, scratch_printf("%s\n", name));
    return client;
}

Test(examples, the_file_server_sends_this_folders_files_only_and_closes_each)
{
    const char *path = example("file_server");
    harness_must(chdir(scratch_folder()), "chdir");
    int file = open("data", O_WRONLY | O_CREAT, 0600);
    cr_assert_eq(write(file, rig_flood_bytes(), RIG_FLOOD), RIG_FLOOD);
    harness_must(ftruncate(open("huge", O_WRONLY | O_CREAT, 0600), 1 << 30), "ftruncate");
    harness_must(mkdir("folder", 0700), "mkdir");
    harness_must(symlink(scratch_file("private"), "link"), "symlink");
    struct process *server = process_start_server(path, NULL, NULL);
    size_t descriptors = usage_descriptors(server);

    int whole = request(server, "data");
    tcp_expect_text(whole, "1048576\n");
    tcp_expect(whole, rig_flood_bytes(), RIG_FLOOD);
    tcp_expect_closed(whole);
    int abandoned = request(server, "huge");
    tcp_expect_text(abandoned, "1073741824\n");
    tcp_reset(abandoned);
    process_await_log(server, "cut short");
    for (const char *const *name = WORDS("none", "..", "folder", "link", scratch_file("private"));
         *name; name++)
        cr_assert_str_eq(tcp_receive_all(request(server, *name), NULL), "no such file\n");

    usage_await_descriptors(server, descriptors);
    cr_assert_eq(process_count_log(server, "cut short"), 1);
    process_stop(server);
}

Test(examples, the_logbook_stores_what_it_confirms_and_stops_safely_during_its_jobs)
{
    const char *path = example("logbook");
    harness_must(chdir(scratch_folder()), "chdir");
    struct process *server = process_start_server(path, NULL, NULL);
    int writer = tcp_connect(server->port);
    tcp_send(writer, "\0\3one\0\3two", 10);
    tcp_expect(writer, "\0\6stored\0\6stored", 16);
    char stored[16] = "";
    cr_assert_eq(read(open("logbook.txt", O_RDONLY), stored, sizeof stored), 8);
    cr_assert_str_eq(stored, "one\ntwo\n");

    for (int i = 0; i < 1000; i++)
        tcp_send(writer, "\0\4more", 6);
    process_stop(server);
}

Test(examples, a_server_listens_where_bind_says_and_refuses_what_is_no_address)
{
    struct process *chat =
        process_start_server(example("chat"), WORDS("--bind", "127.0.0.2"), NULL);
    cr_assert_lt(tcp_try_connect("127.0.0.1", chat->port), 0);
    tcp_expect_text(tcp_try_connect("127.0.0.2", chat->port), "name?\n");
    process_stop(chat);

    chat = process_run(example("chat"), WORDS("--port", "0", "--bind", "here"));
    cr_assert_eq(chat->status, EXIT_FAILURE);
    cr_assert_eq(process_count_log(chat, "--bind takes an address"), 1);
}

Test(examples, the_client_gets_its_words_back_from_an_echo)
{
    struct process *echo = stage_start(8, NULL);
    const char *port = scratch_printf("%d", echo->port);
    struct process *client = process_run(example("client"), WORDS(port, "two", "words"));
    process_expect_success(client);
    cr_assert_str_eq(process_output(client), "two\nwords\n");
    process_stop(echo);
}

Test(examples, the_client_sends_heartbeats_while_it_waits_and_fails_without_an_answer)
{
    uint16_t port;
    int listener = tcp_listen(&port);
    struct process *client =
        process_start(example("client"), WORDS(scratch_printf("%d", port), "hi"), NULL);
    int server = tcp_accept(listener);
    for (uint8_t length = 0; length != 2;) /* on a busy machine a heartbeat may come first */
        tcp_receive(server, &length, 1);
    tcp_expect(server, "hi\0", 3);
    close(server);
    cr_assert_eq(process_wait(client), EXIT_FAILURE);
}

Test(stress, bad_use_and_a_shutdown_under_load_are_safe)
{
    process_expect_success(process_run(stage_program_path("reactor", "chaos"), NULL));
}

Test(stress, asan_sees_a_pooled_buffer_used_after_its_release)
{
    if (strcmp(stage_variant(), "asan") != 0)
        cr_skip_test();
    struct process *misuse = process_run(stage_program_path("reactor", "misuse"), WORDS("buffer"));
    process_await_log(misuse, "use-after-poison");
}

Test(stress, touching_a_channel_from_another_thread_trips_an_assertion)
{
    struct process *misuse = process_run(stage_program_path("reactor", "misuse"), WORDS("thread"));
    process_await_log(misuse, "event_loop_is_current");
}
