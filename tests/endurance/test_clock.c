/* Setting the date must not move an expiry or a delay, whether or not a restart follows. */
#include "steps.h"

enum interruption {
    NONE,
    RESTART,
    CRASH,
    SET_WHILE_DOWN
};

static struct process *start(const char *folder)
{
    return stage_start(9, WORDS("--threads", "2", "--data-dir", folder));
}

static bool has_session(const struct process *broker, const char *id)
{
    struct peer *peer = resume(broker, id);
    peer_disconnect(peer);
    return peer->connack->session_present;
}

static struct wire_connect for_ten_seconds(const char *id)
{
    return (struct wire_connect){.id = id, .properties = notation_properties("session-expiry=10")};
}

/* Starts a delay, a will delay, a message's lifetime and two sessions' lifetimes, of 10 s each. */
static void start_countdowns(const struct process *broker)
{
    leave_sessions(broker, 1, "due/#");
    struct peer *publisher = visit(broker);
    struct wire_message brief = sized("brief", 1, "message-expiry=10");
    brief.retain = true;
    peer_publish_message(publisher, brief);
    peer_disconnect(peer_connect(broker->port, for_ten_seconds("early")));
    peer_disconnect(peer_connect(broker->port, for_ten_seconds("late")));
    peer_hang_up(
        peer_connect(broker->port, (struct wire_connect){
                                       .id = "mortal",
                                       .properties = notation_properties("session-expiry=60"),
                                       .will = sized("due/will", 1, "will-delay=10"),
                                   }));
    peer_publish(publisher, "$delayed/10.5/due/delayed", "x", 1);
}

static size_t count_retained(const struct process *broker)
{
    struct peer *peer = visit(broker);
    peer_subscribe(peer, "brief", 0);
    peer_ping(peer);
    return peer->messages.count;
}

static struct process *set_the_date(struct process *broker, const char *folder, int64_t shift_ms,
                                    enum interruption interruption)
{
    if (interruption == SET_WHILE_DOWN)
        process_stop(broker);
    fake_clock_shift_wall(shift_ms);
    if (interruption == RESTART)
        process_stop(broker);
    fake_clock_advance(interruption == SET_WHILE_DOWN ? 0 : 2000);
    if (interruption == CRASH) {
        has_session(broker, "flush"); /* its CONNACK shows that all earlier records are written */
        process_kill(broker);
    }
    if (interruption != NONE)
        broker = start(folder);
    fake_clock_advance(interruption == SET_WHILE_DOWN ? 2000 : 0);
    return broker;
}

static void expect_ten_seconds(int64_t shift_ms, enum interruption interruption)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *folder = scratch_folder();
    struct process *broker = start(folder);
    start_countdowns(broker);
    broker = set_the_date(broker, folder, shift_ms, interruption);

    fake_clock_advance(7500);
    struct peer *reader = resume(broker, "away-0");
    peer_expect_quiet(reader);
    cr_assert(has_session(broker, "early"));
    cr_assert_eq(count_retained(broker), 1);

    fake_clock_advance(750);
    peer_take(reader, "due/will", "x");
    cr_assert_not(has_session(broker, "late"));
    cr_assert_eq(count_retained(broker), 0);
    fake_clock_advance(500);
    peer_take(reader, "due/delayed", "x");
    process_stop(broker);
}

Test(clock, setting_the_date_moves_nothing)
{
    expect_ten_seconds(-HOUR_MS, NONE);
    expect_ten_seconds(HOUR_MS, NONE);
}

Test(clock, nor_does_it_at_the_next_start)
{
    expect_ten_seconds(-HOUR_MS, RESTART);
    expect_ten_seconds(HOUR_MS, RESTART);
}

Test(clock, nor_after_a_crash)
{
    expect_ten_seconds(-HOUR_MS, CRASH);
    expect_ten_seconds(HOUR_MS, CRASH);
}

Test(clock, a_date_that_went_back_while_the_broker_was_down_counts_as_no_time)
{
    expect_ten_seconds(-HOUR_MS, SET_WHILE_DOWN);
}
