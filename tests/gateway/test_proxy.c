/* The PROXY listener of the running broker. */
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <string.h>

static struct process *broker;
static uint16_t proxy_port;

static void start(const char *const *flags)
{
    broker =
        stage_start(9, process_join_words(WORDS("--threads", "4", "--proxy-port", "0"), flags));
    proxy_port = process_await_port(broker, 1);
}

/* The header and the CONNECT arrive together. */
static struct device *connect_behind(const char *header_hex, const char *id)
{
    struct device *device = device_on(tcp_connect(proxy_port));
    struct wire wire = {0};
    wire_put_hex(&wire, header_hex);
    wire_put_connect(&wire, (struct wire_connect){.id = id});
    device_send(device, &wire);
    device_expect_hex(device, "20 02 00 00");
    return device;
}

static void expect_logged_as(struct device *device, const char *address)
{
    device_ping(device);
    device_send_hex(device, "00 00");
    tcp_expect_closed(device->fd);
    process_await_log(broker, address);
}

Test(proxy, the_log_shows_the_devices_own_address)
{
    start(NULL);
    expect_logged_as(connect_behind("'PROXY TCP6 2001:db8::7 ::1 7 8883' 0d 0a", "one"),
                     "[2001:db8::7]:7");
    expect_logged_as(connect_behind("0d 0a 0d 0a 00 0d 0a 'QUIT' 0a 21 11 00 0c "
                                    "c0 00 02 09 c0 00 02 02 c3 50 22 b3",
                                    "two"),
                     "192.0.2.9:50000");
    expect_logged_as(connect_behind("'PROXY UNKNOWN' 0d 0a", "three"), "127.0.0.1:");
    process_stop(broker);
}

Test(proxy, the_online_event_shows_it_too)
{
    start(WORDS("--sys-interval", "0"));
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, "$SYS/#", 0);
    connect_behind("'PROXY TCP4 192.0.2.1 192.0.2.2 7 8883' 0d 0a", "pump");
    struct wire_message event;
    do
        event = device_receive_message(watcher);
    while (strstr(event.payload, "pump") == NULL);
    cr_assert_not_null(strstr(event.payload, "192.0.2.1:7"), "%s", (const char *)event.payload);
    process_stop(broker);
}

Test(proxy, the_header_is_required_on_its_port_once_and_refused_elsewhere)
{
    start(NULL);
    struct device *direct = device_on(tcp_connect(proxy_port));
    device_send_hex(direct, "10 0c 00 04 'MQTT' 04 02 00 00 00 00");
    tcp_expect_closed(direct->fd);
    process_await_log(broker, "must start with a PROXY header");

    const char *claim = "PROXY TCP4 192.0.2.66 192.0.2.2 7 8883\r\n";
    const int fds[] = {tcp_connect(broker->port), tcp_connect(proxy_port)};
    tcp_send_text(fds[1], "PROXY UNKNOWN\r\n");
    for (size_t i = 0; i < 2; i++) {
        tcp_send_text(fds[i], scratch_printf("%s%60s", claim, ""));
        tcp_expect_closed(fds[i]);
    }
    process_stop(broker);
    cr_assert_eq(process_count_log(broker, "192.0.2.66"), 0);
}

Test(proxy, the_log_names_a_client_that_speaks_tls)
{
    start(NULL);
    tcp_send_text(tcp_connect(proxy_port), "\x16\x03\x01");
    process_await_log(broker, "speaks TLS");
    process_stop(broker);
}

Test(proxy, a_health_check_leaves_no_line_in_the_log)
{
    start(NULL);
    struct device *check = device_on(tcp_connect(proxy_port));
    device_send_hex(check, "0d 0a 0d 0a 00 0d 0a 'QUIT' 0a 20 00 00 00");
    tcp_half_close(check->fd);
    tcp_expect_closed(check->fd);
    process_stop(broker);
    cr_assert_eq(process_count_log(broker, "127.0.0.1"), 0, "%s", process_log(broker));
}

Test(proxy, the_time_to_connect_covers_the_header)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    start(WORDS("--connect-timeout", "1"));
    const int fd = tcp_connect(proxy_port);
    tcp_send_text(fd, "PROXY TCP4 ");
    fake_clock_advance(1001);
    tcp_expect_closed(fd);
    process_await_log(broker, "CONNECT");
    process_stop(broker);
}
