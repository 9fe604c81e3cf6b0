/* What the real broker has acknowledged, it still has after a crash. */
#include "support/rig.h"
#include "support/scene.h"

#include <criterion/criterion.h>

static void check_scene_in(const char *folder, const char *const *flags)
{
    struct process *broker = broker_start(folder, flags);
    scene_check(broker);
    process_stop(broker);
}

static const char *killed_scene(const char *const *flags)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, flags);
    scene_build(broker);
    process_kill(broker);
    return folder;
}

Test(promise, every_kind_of_state_survives_kill_9)
{
    check_scene_in(killed_scene(NULL), NULL);
}

Test(promise, and_does_so_in_the_interval_mode)
{
    check_scene_in(killed_scene(WORDS("--sync", "interval", "--sync-interval-ms", "3600000")),
                   NULL);
}

Test(promise, and_a_restart_with_another_number_of_loops)
{
    check_scene_in(killed_scene(WORDS("--threads", "1")), WORDS("--threads", "5"));
    check_scene_in(killed_scene(WORDS("--threads", "4")), WORDS("--threads", "1"));
}

Test(promise, and_a_compaction_a_clean_stop_and_a_second_crash)
{
    const char *folder = killed_scene(NULL);
    struct process *broker = broker_start(folder, NULL);
    broker_compact(broker, folder);
    process_stop(broker);
    process_kill(broker_start(folder, NULL));
    check_scene_in(folder, NULL);
}

Test(promise, and_a_power_cut)
{
    struct random random = random_seeded(1);
    struct disk *disk = disk_under(scratch_folder());
    struct process *broker = disk_start_broker(NULL);
    disk->sync_microseconds = 2000;
    scene_build(broker);
    process_kill(broker);
    check_scene_in(disk_after_crash(disk, disk->event_count, LOSE_ALL, &random), NULL);
}

static void check_fixture(const char *fixture)
{
    struct rig *rig = rig_open(files_copy(fixture));
    cr_assert_eq(rig->image->delayed_count, 1);
    cr_assert_eq(rig->image->will_count, 1);
    rig_close(rig);

    struct process *broker = broker_start(files_copy(fixture), NULL);
    scene_check(broker);
    scene_check_timed(broker);
    process_stop(broker);
}

Test(promise, a_folder_of_format_version_1_is_still_understood)
{
    check_fixture("tests/store/fixtures/version-1");
}

Test(promise, also_after_records_of_version_2_have_been_added_to_it_and_compacted)
{
    const char *folder = files_copy("tests/store/fixtures/version-1");
    struct process *broker = broker_start(folder, NULL);
    broker_flush(broker);
    process_kill(broker);
    struct rig *rig = rig_open(folder);
    const char *compacted = scratch_folder();
    cr_assert_eq(rig_backup(rig, compacted), 0);
    rig_close(rig);

    broker = broker_start(compacted, NULL);
    scene_check(broker);
    scene_check_timed(broker);
    process_stop(broker);
}

Test(promise, so_is_one_of_version_2)
{
    check_fixture("tests/store/fixtures/version-2");
}

Test(promise, without_a_data_folder_the_broker_says_that_it_makes_none)
{
    struct process *broker = stage_start(9, NULL);
    process_await_log(broker, "in memory");
    process_stop(broker);
}

Test(promise, sessions_and_messages_go_on_expiring_while_the_broker_is_down)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "patient", "t");
    const struct wire_connect brief = {
        .id = "brief", .keep_session = true, .properties = notation_properties("session-expiry=1")};
    peer_disconnect(peer_connect(broker->port, brief));
    peer_publish_message(
        broker_visit(broker),
        (struct wire_message){.topic = "t",
                              .payload = "stale",
                              .qos = 1,
                              .retain = true,
                              .properties = notation_properties("message-expiry=1")});
    process_kill(broker);
    fake_clock_advance(1100);

    broker = broker_start(folder, NULL);
    struct peer *newcomer = broker_enrol(broker, "brief");
    peer_subscribe(newcomer, "t", 1);
    peer_expect_quiet(newcomer);
    peer_expect_quiet(broker_resume(broker, "patient"));
    process_stop(broker);
}

Test(promise, a_queue_with_huge_gaps_in_its_numbers_is_delivered_in_order)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "reader", "topic");
    process_stop(broker);

    static const uint64_t numbers[] = {1, 65536, 65537, 131071, (uint64_t)1 << 40};
    struct rig *rig = rig_open(folder);
    for (size_t i = 0; i < 5; i++)
        rig_enqueue(rig, rig->image->queues[0].queue.key, numbers[i],
                    span_of(scratch_printf("%zu", i)));
    rig_close(rig);

    broker = broker_start(folder, NULL);
    peer_publish(broker_visit(broker), "topic", "5", 1);
    struct peer *reader = broker_resume(broker, "reader");
    for (size_t i = 0; i <= 5; i++)
        peer_take(reader, "topic", scratch_printf("%zu", i));
    broker_flush(broker);
    peer_expect_quiet(reader);
    process_stop(broker);
}

Test(wills, one_that_is_pending_is_published_once_after_a_crash)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    scene_build_timed(broker);
    broker = broker_crash(broker, folder, NULL);
    scene_check_timed(broker);

    broker_flush(broker);
    broker = broker_crash(broker, folder, NULL);
    broker_flush(broker);
    peer_expect_quiet(broker_resume(broker, "heir"));
    peer_expect_quiet(broker_resume(broker, "sleeper"));
    process_stop(broker);
}

static size_t count_stored_wills(const char *folder)
{
    struct rig *rig = rig_open(files_copy(folder));
    const size_t count = rig->image->will_count;
    rig_close(rig);
    return count;
}

Test(wills, one_that_outlived_a_crash_is_cancelled_by_a_return_and_hastened_by_a_clean_start)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "heir", "will/+");
    broker_leave_will(broker, "returns", "will/returns", 3600);
    broker_leave_will(broker, "restarts", "will/restarts", 3600);
    broker_flush(broker);
    broker = broker_crash(broker, folder, NULL);
    cr_assert_eq(count_stored_wills(folder), 2);

    struct peer *heir = broker_resume(broker, "heir");
    peer_expect_quiet(heir);
    broker_resume(broker, "returns");
    peer_connect(broker->port, (struct wire_connect){.id = "restarts"});
    peer_take(heir, "will/restarts", "gone");
    peer_expect_quiet(heir);
    process_kill(broker);
    cr_assert_eq(count_stored_wills(folder), 0);
}

static struct peer *connect_with_will(const struct process *broker, const char *id,
                                      const char *session, const char *will)
{
    const struct wire_connect connect = {
        .id = id,
        .keep_session = true,
        .properties = notation_properties(session),
        .will = {scratch_printf("will/%s", id), "gone", .qos = 1,
                 .properties = notation_properties(will)},
    };
    return peer_connect(broker->port, connect);
}

Test(wills, that_of_a_client_connected_at_a_crash_is_published_once_at_the_next_start)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "heir", "will/+");
    peer_hang_up(connect_with_will(broker, "earlier", "", ""));
    peer_disconnect(connect_with_will(broker, "polite", "", ""));
    connect_with_will(broker, "clean", "", "will-delay=3600");
    connect_with_will(broker, "stored", NEVER_EXPIRES, "");
    for (int crash = 0; crash < 2; crash++) {
        broker_flush(broker);
        broker = broker_crash(broker, folder, NULL);
    }
    struct peer *heir = broker_resume(broker, "heir");
    peer_take(heir, "will/earlier", "gone");
    peer_take(heir, "will/clean", "gone");
    peer_take(heir, "will/stored", "gone");
    broker_flush(broker);
    peer_expect_quiet(heir);
    process_stop(broker);
}

Test(wills, and_its_delay_counts_from_that_start)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "heir", "will/+");
    connect_with_will(broker, "soon", NEVER_EXPIRES, "will-delay=1 message-expiry=600");
    connect_with_will(broker, "late", NEVER_EXPIRES, "will-delay=4294967295");
    process_kill(broker);
    fake_clock_advance(1000);

    broker = broker_start(folder, NULL);
    struct peer *heir = broker_resume(broker, "heir");
    fake_clock_advance(999);
    peer_expect_quiet(heir);
    fake_clock_advance(2);
    peer_take(heir, "will/soon", "gone");
    peer_expect_quiet(heir);
    process_stop(broker);
}

/* The pause makes each loop find its clients' CONNECTs in the turn in which their wills fall due. A
 * retained will goes to every loop, so the record that ends it has to wait for their answers. */
Test(wills, one_that_falls_due_as_its_client_returns_does_not_end_the_next)
{
    enum {
        CLIENTS = 16
    };
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    struct wire_connect connect = {
        .keep_session = true,
        .properties = notation_properties(NEVER_EXPIRES),
        .will = {"will", "gone", .retain = true, .properties = notation_properties("will-delay=1")},
    };
    struct peer *peers[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        connect.id = scratch_printf("%d", i);
        peer_hang_up(peer_connect(broker->port, connect));
    }
    for (int i = 0; i < CLIENTS; i++)
        peers[i] = peer_on(tcp_connect(broker->port), WIRE_MQTT_5);
    fake_clock_advance(999);

    process_pause(broker);
    fake_clock_tick();
    for (int i = 0; i < CLIENTS; i++) {
        connect.id = scratch_printf("%d", i);
        peer_send_connect(peers[i], connect);
    }
    process_resume(broker);
    for (int i = 0; i < CLIENTS; i++)
        peer_await_connack(peers[i]);
    process_kill(broker);
    cr_assert_eq(count_stored_wills(folder), CLIENTS);
}

Test(work_queue, keeps_its_jobs_while_all_members_are_away_and_gives_each_out_once)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "first", "$share/crew/jobs");
    broker_leave_subscriber(broker, "second", "$share/crew/jobs");
    struct peer *sender = broker_visit(broker);
    for (int i = 0; i < 10; i++)
        peer_publish(sender, "jobs", scratch_printf("%d", i), 2);

    broker = broker_crash(broker, folder, NULL);
    peer_publish(broker_visit(broker), "jobs", "10", 2);
    struct peer *second = broker_resume(broker, "second");
    for (int i = 0; i <= 10; i++)
        peer_take(second, "jobs", scratch_printf("%d", i));
    peer_ping(second);
    broker_flush(broker);

    broker = broker_crash(broker, folder, NULL);
    peer_expect_quiet(broker_resume(broker, "first"));
    peer_expect_quiet(broker_resume(broker, "second"));
    process_stop(broker);
}

Test(work_queue, a_job_that_was_out_at_the_crash_comes_again)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    struct peer *worker = broker_enrol(broker, "worker");
    peer_subscribe(worker, "$share/crew/jobs", 1);
    peer_publish(broker_visit(broker), "jobs", "dig", 1);
    peer_expect(worker, "jobs", "dig");

    broker = broker_crash(broker, folder, NULL);
    worker = broker_resume(broker, "worker");
    peer_take(worker, "jobs", "dig");
    peer_expect_quiet(worker);
    process_stop(broker);
}

Test(work_queue, a_qos_2_job_that_a_clean_member_has_received_goes_to_nobody_else)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "stored", "$share/crew/jobs");
    struct peer *clean = broker_visit(broker);
    peer_subscribe(clean, "$share/crew/jobs", 2);
    peer_publish(broker_visit(broker), "jobs", "dig", 2);
    const uint16_t id = peer_expect(clean, "jobs", "dig")->id;
    peer_send_ack(clean, WIRE_PUBREC, id, 0);
    peer_expect_reply(clean, WIRE_PUBREL, id);

    broker = broker_crash(broker, folder, NULL);
    peer_publish(broker_visit(broker), "jobs", "next", 2);
    peer_take(broker_resume(broker, "stored"), "jobs", "next");
    process_stop(broker);
}

Test(work_queue, ends_with_its_last_member)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "worker", "$share/crew/jobs");
    peer_publish(broker_visit(broker), "jobs", "dig", 1);
    peer_connect(broker->port, (struct wire_connect){.id = "worker"});

    broker = broker_crash(broker, folder, NULL);
    struct peer *newcomer = broker_enrol(broker, "newcomer");
    peer_subscribe(newcomer, "$share/crew/jobs", 1);
    peer_expect_quiet(newcomer);
    process_stop(broker);
}

static struct process *run_broker(const char *folder)
{
    return process_run(stage_server_path(9), WORDS("--port", "0", "--data-dir", folder));
}

Test(refusal, of_a_second_broker_leaves_the_first_serving)
{
    const char *folder = scratch_folder();
    struct process *first = broker_start(folder, NULL);
    struct process *second = run_broker(folder);
    cr_assert_eq(second->status, 1);
    cr_assert_eq(process_count_log(second, "in use by another broker"), 1);
    broker_flush(first);
    process_stop(first);
}

Test(refusal, of_a_damaged_folder_names_the_flag_that_salvages_it)
{
    const char *folder = killed_scene(NULL);
    const struct file_bytes log = files_read(folder, FIRST_LOG);
    const uint8_t *superseded = memmem(log.data, log.length, "old", 3);
    files_flip_bit(folder, FIRST_LOG, (size_t)(superseded - log.data));

    struct process *refused = run_broker(folder);
    cr_assert_eq(refused->status, 1);
    cr_assert_eq(process_count_log(refused, FIRST_LOG " is damaged at offset"), 1);
    cr_assert_eq(process_count_log(refused, "--salvage"), 1);
    cr_assert_str_empty(process_output(refused));
    check_scene_in(folder, WORDS("--salvage"));
}

Test(refusal, on_a_full_disk_the_broker_exits_and_has_all_that_it_acknowledged)
{
    const char *folder = scratch_folder();
    struct process *broker = process_start_server(stage_server_path(9), WORDS("--data-dir", folder),
                                                  &(struct process_limits){.file_bytes = 20000});
    broker_leave_subscriber(broker, "reader", "t");
    struct peer *sender = broker_visit(broker);
    int acknowledged = 0;
    for (;; acknowledged++) {
        const char *text = scratch_printf("%1000d", acknowledged);
        peer_send_publish(sender, (struct wire_message){.topic = "t", .payload = text, .qos = 1});
        const struct received *reply = peer_try_reply(sender);
        if (reply == NULL || reply->type != WIRE_PUBACK)
            break;
        cr_assert_lt(acknowledged, 20);
    }
    peer_drop(sender);
    cr_assert_eq(process_wait(broker), 1);
    cr_assert_gt(acknowledged, 10);

    broker = broker_start(folder, NULL);
    process_await_log(broker, "torn tail");
    struct peer *reader = broker_resume(broker, "reader");
    for (int i = 0; i < acknowledged; i++)
        peer_take(reader, "t", scratch_printf("%1000d", i));
    peer_expect_quiet(reader);
    process_stop(broker);
}
