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

/* Queues messages of 256 KiB for a client that is away, and returns how many found room. */
static size_t fill_memory(void)
{
    struct peer *hoarder = puppet_lasting_client("hoarder");
    peer_subscribe(hoarder, "t", 1);
    peer_disconnect(hoarder);
    const size_t before = process_count_log(puppet, "completed: ");
    for (size_t count = 0;; count++) {
        cr_assert_lt(count, 100);
        /* The orders go at QoS 0, which a full broker still takes. */
        peer_publish(watcher, "do/fill", "t 1", 0);
        process_await_log_count(puppet, "completed: ", before + count + 1);
        if (process_count_log(puppet, scratch_printf("completed: %d;", ENOBUFS)) > 0)
            return count;
    }
}

Test(calls, a_publish_that_finds_no_memory_fails)
{
    puppet_start(WORDS("--max-memory", "4M"));
    cr_assert_gt(fill_memory(), 0);
    process_stop(puppet);
}

Test(calls, those_from_threads_that_end_do_not_raise_the_memory_limit)
{
    puppet_start(WORDS("--max-memory", "4M"));
    for (int i = 0; i < 100; i++)
        puppet_call("visit", "", 0);
    cr_assert_leq(fill_memory(), 16);
    process_stop(puppet);
}

Test(calls, a_slow_subscriber_holds_a_publish_back_and_unfinished_calls_have_a_share_of_memory)
{
    puppet_start(WORDS("--max-memory", "4M", "--max-queue-bytes", "64K", "--stall-seconds", "600"));
    struct peer *slow = puppet_client("slow");
    peer_subscribe(slow, "t", 1);
    puppet_call("fill", "t 1", 0);
    peer_publish(watcher, "do/fill", "t 1", 1);
    peer_publish(watcher, "do/fill", "t 1", 1);
    puppet_call("fill", "t 1", EAGAIN);
    peer_hang_up(slow);
    process_await_log_count(puppet, "completed: ", 4);
    cr_assert_str_eq(puppet_story("completed: "), scratch_printf("0;%d;0;0;", EAGAIN));
    process_stop(puppet);
}

Test(calls, a_publish_that_is_held_back_completes_at_a_shutdown)
{
    puppet_start(
        WORDS("--max-queue-bytes", "64K", "--stall-seconds", "600", "--shutdown-seconds", "0"));
    peer_subscribe(puppet_client("slow"), "t", 1);
    puppet_call("fill", "t 1", 0);
    peer_publish(watcher, "do/fill", "t 1", 1);
    puppet_call("disconnect", "nobody", ENOTCONN);
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("completed: "), scratch_printf("0;%d;0;", ENOTCONN));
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

Test(process, a_program_that_goes_on_after_a_stop_still_never_waits_for_its_log)
{
    process_expect_success(process_run(stage_program_path("library", "unread_log"), NULL));
}

Test(process, a_password_file_is_refused_rather_than_ignored_beside_a_login_hook)
{
    struct process *run = process_run(stage_program_path("library", "puppet"),
                                      WORDS("--port", "0", "--password-file", scratch_file("")));
    cr_assert_eq(run->status, 2);
    cr_assert_eq(process_count_log(run, "checks logins itself"), 1);
}

/* Only a sanitizer is sure to notice if the ticket's broker has been freed. */
Test(process, a_ticket_from_a_start_that_failed_can_still_be_answered)
{
    const char *folder = scratch_folder();
    puppet_start(WORDS("--data-dir", folder));
    peer_connect(puppet->port, (struct wire_connect){.id = "a", .will = {"hook/will", "later"}});
    peer_disconnect(puppet_lasting_client("its CONNACK waits for the disk"));
    process_kill(puppet);

    puppet_start(NULL);
    struct process *second =
        process_run(stage_program_path("library", "puppet"),
                    WORDS("--data-dir", folder, "--port", scratch_printf("%u", puppet->port)));
    cr_assert_eq(process_count_log(second, "holding 1;"), 1);
    cr_assert_eq(second->status, 1, "%s", process_log(second));
    process_stop(puppet);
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
