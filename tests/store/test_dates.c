/* The broker's clock on a machine whose date is wrong, as on a board with no battery. */
#include "harness/fake_clock.h"
#include "support/broker.h"
#include "support/files.h"

#include <criterion/criterion.h>

enum {
    HOUR_MS = 3600 * 1000,
};

#define START_OF_1990_MS INT64_C(631152000000)

static void start_clock(void)
{
    fake_clock_start(FAKE_CLOCK_STILL);
}

TestSuite(dates, .init = start_clock);

/* With no clock chip, Linux starts the date and the monotonic clock together, at 0. */
Test(dates, setting_one_that_began_at_boot_moves_nothing)
{
    fake_clock_shift_wall(fake_clock_now_ms() - fake_clock_wall_ms());
    struct process *broker = stage_start(9, WORDS("--threads", "1"));
    struct peer *peer = broker_visit(broker);
    peer_publish_message(
        peer, (struct wire_message){"kept", "x", .qos = 1, .retain = true,
                                    .properties = notation_properties("message-expiry=60")});
    fake_clock_shift_wall(HOUR_MS);
    peer_subscribe(peer, "kept", 0);
    peer_ping(peer);
    cr_assert_eq(peer->messages.count, 1);
    process_stop(broker);
}

Test(dates, an_early_one_does_not_make_a_wills_due_time_look_like_a_delay)
{
    fake_clock_shift_wall(START_OF_1990_MS - fake_clock_wall_ms());
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "heir", "will");
    broker_leave_will(broker, "mortal", "will", 10);
    broker_flush(broker);
    broker = broker_crash(broker, folder, NULL);

    struct peer *heir = broker_resume(broker, "heir");
    fake_clock_advance(9990);
    peer_expect_quiet(heir);
    fake_clock_advance(20);
    peer_take(heir, "will", "gone");
    process_stop(broker);
}

/* Returns a folder in which a message is due in ten seconds. The date then goes back. */
static const char *stop_and_set_the_date_back(void)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    peer_publish(broker_visit(broker), "$delayed/10/t", "x", 1);
    process_stop(broker);
    fake_clock_shift_wall(-HOUR_MS);
    return folder;
}

Test(dates, one_that_went_back_before_a_start_is_noted_even_by_an_idle_broker)
{
    const char *folder = stop_and_set_the_date_back();
    const size_t size = files_total_bytes(folder);
    struct process *broker = broker_start(folder, NULL);
    for (struct deadline deadline = deadline_start(); files_total_bytes(folder) == size;)
        deadline_pause(deadline, "a clock mark");
    fake_clock_advance(6000);

    broker = broker_crash(broker, folder, NULL);
    struct peer *reader = broker_visit(broker);
    peer_subscribe(reader, "t", 1);
    fake_clock_advance(4010);
    peer_take(reader, "t", "x");
    process_stop(broker);
}

Test(dates, one_that_went_back_is_no_part_of_the_uptime)
{
    struct process *broker = broker_start(stop_and_set_the_date_back(), NULL);
    struct peer *reader = broker_visit(broker);
    peer_subscribe(reader, "$SYS/broker/uptime", 0);
    peer_expect(reader, "$SYS/broker/uptime", "0 seconds");
    process_stop(broker);
}
