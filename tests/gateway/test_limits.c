/* What a client can make the broker hold in front of the MQTT decoder, and a pause of
 * the broker. */
#include "browser.h"

#include "harness/fake_clock.h"
#include "harness/peer.h"

#include <criterion/criterion.h>
#include <string.h>

enum {
    LIMIT = 2 << 20,
    PART_OF_A_HEAD = 15000,
    PAST_THE_CONNECT_TIMEOUT_MS = 60 * 1000,
};

static struct process *broker;
static uint16_t ws_port;
static uint16_t proxy_port;

static void start(const char *const *flags)
{
    broker = stage_start(9, process_join_words(WORDS("--max-memory", "2M", "--threads", "1",
                                                     "--ws-port", "0", "--proxy-port", "0"),
                                               flags));
    ws_port = process_await_port(broker, 1);
    proxy_port = process_await_port(broker, 2);
}

static void expect_hoarders_closed_and_others_served(void)
{
    peer_publish(peer_connect(broker->port, (struct wire_connect){0}), "news", "accepted", 1);
    process_await_log(broker, "holds the most unacknowledged input");
}

static void send_unfinished_heads(uint16_t port, const char *front_hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, front_hex);
    wire_put_bytes(&wire, scratch_printf("%0*d", PART_OF_A_HEAD, 0), PART_OF_A_HEAD);
    for (size_t sent = 0; sent < LIMIT + LIMIT / 2; sent += wire.length)
        tcp_try_send(tcp_connect(port), wire.bytes, wire.length);
    wire_free(&wire);
}

Test(limits, unfinished_handshakes_count_as_input)
{
    start(NULL);
    send_unfinished_heads(ws_port, "47 45 54 20 2f"); /* "GET /" */
    expect_hoarders_closed_and_others_served();
    process_stop(broker);
}

Test(limits, unfinished_proxy_headers_count_as_input)
{
    start(NULL);
    send_unfinished_heads(proxy_port, "0d 0a 0d 0a 00 0d 0a 51 55 49 54 0a 21 11 3f 00");
    expect_hoarders_closed_and_others_served();
    process_stop(broker);
}

Test(limits, frames_behind_a_login_that_waits_count_as_input)
{
    /* Ten million rounds, so no check ends during the test. No password fits this hash. */
    const char *passwords =
        scratch_file(scratch_printf("slow:$7$10000000$AAAAAAAAAAAAAAAA$%.86s==\n",
                                    (char *)memset(scratch_allocate(87), 'A', 86)));
    start(WORDS("--password-file", passwords, "--allow-anonymous"));
    struct wire connect = {0};
    struct wire frames = {0};
    wire_put_connect(&connect, (struct wire_connect){.user = "slow", .password = "wrong"});
    browser_put_frame(&frames, BROWSER_BINARY, connect.bytes, connect.length);
    browser_put_frame(&frames, BROWSER_BINARY, scratch_allocate(30000), 30000);
    for (size_t sent = 0; sent < LIMIT + LIMIT / 2; sent += frames.length)
        tcp_try_send(browser_open(tcp_connect(ws_port)), frames.bytes, frames.length);
    expect_hoarders_closed_and_others_served();
    wire_free(&connect);
    wire_free(&frames);
}

Test(limits, a_pause_expires_nobody_whose_handshake_or_header_is_waiting)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    start(NULL);
    const int page = tcp_connect(ws_port);
    struct device *proxied = device_on(tcp_connect(proxy_port));
    fake_clock_advance(1);
    process_pause(broker);
    tcp_send_text(page, browser_request("localhost", ""));
    tcp_send_text(proxied->fd, "PROXY UNKNOWN\r\n");
    for (int64_t end = fake_clock_now_ms() + PAST_THE_CONNECT_TIMEOUT_MS;
         fake_clock_now_ms() < end;)
        fake_clock_tick();
    process_resume(broker);
    cr_assert_not_null(strstr(browser_receive_head(page), " 101 "));
    fake_clock_advance(1);

    struct wire wire = {0};
    wire_put_connect(&wire, (struct wire_connect){.id = "page"});
    browser_send_wire(page, &wire);
    browser_expect_hex(page, "20 02 00 00");
    wire_put_connect(&wire, (struct wire_connect){.id = "proxied"});
    device_send(proxied, &wire);
    device_expect_hex(proxied, "20 02 00 00");
    process_stop(broker);
}
