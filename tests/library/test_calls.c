/* What a program can ask of the broker, and how the library behaves inside its process. */
#include "puppet.h"

#include <errno.h>

Test(calls, a_publish_reaches_subscribers_and_is_retained_without_asking_the_hooks)
{
    puppet_start(NULL);
    puppet_call("publish", "hook/t 1", 0);
    peer_expect(watcher, "hook/t", "made");
    struct peer *late = puppet_client("late");
    peer_subscribe(late, "hook/t", 0);
    cr_assert(peer_expect(late, "hook/t", "made")->retain);
    puppet_call("publish", "secret/t 0", 0);
    puppet_call("publish", "a/+ 0", EINVAL);
    puppet_call("publish", "$SYS/t 0", EINVAL);
    puppet_call("publish", "$delayed/1/t 0", EINVAL);
    puppet_call("publish", "t 3", EINVAL);
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("publish by "), "");
}

Test(calls, a_send_reaches_one_client_whatever_it_has_subscribed_to)
{
    puppet_start(NULL);
    struct peer *lamp = puppet_client("lamp");
    for (int qos = 0; qos <= 2; qos++) {
        puppet_call("send", scratch_printf("hook/t %d lamp", qos), 0);
        const struct received *message = peer_take(lamp, "hook/t", "made");
        cr_assert(message->qos == qos && !message->retain);
    }
    puppet_call("send", "t 1 nobody", ENOENT);
    puppet_call("send", "secret/t 1 lamp", EACCES);
    peer_expect_quiet(watcher);
    process_stop(puppet);
}

Test(calls, a_completed_send_to_a_session_that_is_away_survives_a_kill)
{
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    puppet_start(flags);
    peer_disconnect(puppet_lasting_client("lamp"));
    puppet_call("send", "lost 0 lamp", ENOTCONN);
    puppet_call("send", "kept 1 lamp", 0);
    process_kill(puppet);
    puppet_start(flags);
    struct peer *lamp = puppet_lasting_client("lamp");
    peer_take(lamp, "kept", "made");
    peer_expect_quiet(lamp);
    process_stop(puppet);
}

Test(calls, a_send_to_a_full_queue_fails_and_pushes_nothing_out)
{
    puppet_start(WORDS("--max-queue-bytes", "1"));
    peer_disconnect(puppet_lasting_client("lamp"));
    puppet_call("send", "first 1 lamp", 0);
    puppet_call("send", "second 1 lamp", ENOBUFS);
    peer_take(puppet_lasting_client("lamp"), "first", "made");
    process_stop(puppet);
}

Test(calls, a_publish_that_finds_no_memory_fails)
{
    puppet_start(WORDS("--max-memory", "4M"));
    struct peer *hoarder = puppet_lasting_client("hoarder");
    peer_subscribe(hoarder, "t", 1);
    peer_disconnect(hoarder);
    /* The orders go at QoS 0, which a full broker still takes. */
    for (size_t count = 1;
         process_count_log(puppet, scratch_printf("completed: %d;", ENOBUFS)) == 0; count++) {
        cr_assert_lt(count, 100);
        peer_publish(watcher, "do/fill", "t 1", 0);
        process_await_log_count(puppet, "completed: ", count);
    }
    cr_assert_gt(process_count_log(puppet, "completed: 0;"), 0);
    process_stop(puppet);
}

Test(calls, a_disconnect_tells_the_client_why_and_publishes_its_will)
{
    puppet_start(NULL);
    struct peer *lamp = peer_connect(
        puppet->port, (struct wire_connect){.id = "lamp", .will = {"hook/will", "gone"}});
    puppet_call("disconnect", "lamp", 0);
    peer_expect_closed(lamp, ADMINISTRATIVE_ACTION);
    peer_expect(watcher, "hook/will", "gone");
    puppet_call("disconnect", "lamp", ENOTCONN);
    process_stop(puppet);
}

Test(process, two_brokers_share_one_and_a_stop_completes_every_call_once)
{
    process_expect_success(process_run(stage_program_path("library", "two_brokers"), NULL));
}

Test(process, a_password_file_is_refused_rather_than_ignored_beside_a_login_hook)
{
    struct process *run = process_run(stage_program_path("library", "puppet"),
                                      WORDS("--port", "0", "--password-file", scratch_file("")));
    cr_assert_eq(run->status, 2);
    cr_assert_eq(process_count_log(run, "checks logins itself"), 1);
}

Test(process, the_program_is_told_when_the_data_folder_fails)
{
    puppet = process_start_server(stage_program_path("library", "puppet"),
                                  WORDS("--data-dir", scratch_folder()),
                                  &(struct process_limits){.file_bytes = 1 << 20});
    peer_send_publish(puppet_client("a"),
                      (struct wire_message){.topic = "t",
                                            .payload = scratch_allocate(2 << 20),
                                            .length = 2 << 20,
                                            .qos = 1,
                                            .retain = true});
    cr_assert_eq(process_wait(puppet), 1);
    cr_assert_eq(process_count_log(puppet, "puppet: the data folder has failed;"), 1);
    cr_assert_eq(process_count_log(puppet, "stopping;"), 1);
}
