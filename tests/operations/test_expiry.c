/* --session-expiry, and the time at which an offline client was last seen. */
#include "operator.h"

#include <stdlib.h>
#include <string.h>

enum {
    HOUR_MS = 3600 * 1000,
};

Test(session_expiry, ends_version_3_sessions_and_leaves_version_5_its_own_choice)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker = stage_start(9, WORDS("--session-expiry", "3600"));
    device_disconnect(resume(broker, "on-time", WIRE_MQTT_311));
    device_disconnect(resume(broker, "late", WIRE_MQTT_31));
    device_disconnect(resume(broker, "five", WIRE_MQTT_5));
    fake_clock_advance(HOUR_MS - 1000);
    struct device *on_time = resume(broker, "on-time", WIRE_MQTT_311);
    cr_assert(on_time->session_present);
    fake_clock_advance(2000);
    device_ping(on_time);
    cr_assert_eq(process_count_log(broker, "\"late\": its session has expired"), 1);
    cr_assert(!has_session(broker, "late") && has_session(broker, "five"));
    process_stop(broker);
}

Test(session_expiry, is_off_by_default_and_covers_stored_sessions_once_it_is_set)
{
    const char *data = scratch_folder();
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker = stage_start(9, WORDS("--data-dir", data));
    device_disconnect(resume(broker, "old", WIRE_MQTT_311));
    device_disconnect(resume(broker, "recent", WIRE_MQTT_311));
    device_disconnect(resume(broker, "five", WIRE_MQTT_5));
    fake_clock_advance((int64_t)1000 * HOUR_MS);
    cr_assert(has_session(broker, "recent"));
    process_stop(broker);

    broker = stage_start(9, WORDS("--data-dir", data, "--session-expiry", "3600"));
    fake_clock_advance(2);
    cr_assert(!has_session(broker, "old"));
    cr_assert(has_session(broker, "recent") && has_session(broker, "five"));
    process_stop(broker);
}

static int64_t last_seen_of_only_client(struct process *broker)
{
    const int fd = tcp_connect(process_await_port(broker, 1));
    tcp_send_text(fd, "GET /api/clients HTTP/1.0\r\n\r\n");
    const char *field = strstr(tcp_receive_all(fd, NULL), "\"offline_seconds\":");
    cr_assert_not_null(field);
    field = strchr(field, ':') + 1;
    return field[0] == 'n' ? -1 : strtoll(field, NULL, 10);
}

Test(last_seen, counts_from_the_disconnect_across_a_restart)
{
    const char *const *flags = WORDS("--data-dir", scratch_folder(), "--http-port", "0");
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker = stage_start(9, flags);
    struct device *lamp = resume(broker, "lamp", WIRE_MQTT_311);
    fake_clock_advance(HOUR_MS);
    cr_assert_eq(last_seen_of_only_client(broker), -1);
    device_disconnect(lamp);
    fake_clock_advance(HOUR_MS);
    cr_assert_eq(last_seen_of_only_client(broker), 3600);
    process_kill(broker);

    fake_clock_advance(HOUR_MS);
    broker = stage_start(9, flags);
    cr_assert_eq(last_seen_of_only_client(broker), 7200);
    process_stop(broker);
}
