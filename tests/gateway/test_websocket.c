/* MQTT over WebSocket in the running broker. */
#include "browser.h"

#include <criterion/criterion.h>
#include <string.h>

static struct process *broker;
static uint16_t ws_port;

static void start(const char *const *flags)
{
    broker = stage_start(9, process_join_words(WORDS("--threads", "4", "--ws-port", "0"), flags));
    ws_port = process_await_port(broker, 1);
}

static int connect_page(struct wire_connect connect)
{
    const int page = browser_open(tcp_connect_narrow(ws_port));
    struct wire wire = {0};
    wire_put_connect(&wire, connect);
    browser_send_wire(page, &wire);
    browser_expect_hex(page, "20 02 00 00");
    return page;
}

static struct device *watch(void)
{
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, "#", 0);
    return watcher;
}

Test(websocket, a_large_message_crosses_to_and_from_plain_mqtt)
{
    enum {
        SIZE = 1000 * 1000 + 1
    };
    start(NULL);
    struct device *device = watch();
    const int page = connect_page((struct wire_connect){.id = "page"});
    struct wire wire = {0};
    wire_put_subscribe(&wire, 1, "t", 0, NULL);
    browser_send_wire(page, &wire);
    browser_expect_hex(page, "90 03 00 01 00");

    const struct wire_message message = {
        .topic = "t", .payload = random_bytes(9, SIZE), .length = SIZE};
    wire_put_publish(&wire, message);
    browser_send_wire(page, &wire);
    const struct wire_message received = device_receive_message(device);
    cr_assert(received.length == SIZE && memcmp(received.payload, message.payload, SIZE) == 0);
    device_publish_message(device, message);
    wire_put_publish(&wire, message);
    wire_put_publish(&wire, message);
    browser_expect_wire(page, &wire);
    process_stop(broker);
}

/* Nothing waits for an answer, so input is held at each step: in the handshake, and in both
 * decoders while the channel moves to its session's loop. */
Test(websocket, packets_may_be_cut_into_any_fragments_and_segments)
{
    enum {
        MESSAGES = 50
    };
    start(NULL);
    struct device *watcher = watch();
    struct random random = random_seeded(9);
    for (size_t round = 0; round < 12; round++) {
        struct wire packets = {0};
        wire_put_connect(&packets, (struct wire_connect){.id = scratch_printf("page-%zu", round)});
        for (int i = 0; i < MESSAGES; i++)
            wire_put_publish(
                &packets, (struct wire_message){.topic = "t", .payload = scratch_printf("%d", i)});

        struct wire stream = {0};
        const char *request = browser_request("h", "");
        wire_put_bytes(&stream, request, strlen(request));
        browser_put_frame(&stream, BROWSER_FIRST_FRAGMENT, NULL, 0);
        while (wire_left(&packets) > 0) {
            const size_t length =
                random_between(&random, 0, wire_left(&packets)) % (2 + round * 20);
            browser_put_frame(&stream, BROWSER_MIDDLE_FRAGMENT, wire_take_bytes(&packets, length),
                              length);
            browser_put_frame(&stream, BROWSER_PONG, "unasked", 7);
        }
        browser_put_frame(&stream, BROWSER_LAST_FRAGMENT, NULL, 0);
        browser_put_frame(&stream, BROWSER_CLOSE, NULL, 0);

        const int page = tcp_connect(ws_port);
        while (wire_left(&stream) > 0) {
            const size_t length = round % 2 ? wire_left(&stream)
                                            : random_between(&random, 1, wire_left(&stream)) % 30;
            tcp_send(page, wire_take_bytes(&stream, length), length);
        }
        browser_receive_head(page);
        browser_expect_hex(page, "20 02 00 00");
        browser_expect_close(page, 1000);
        for (int i = 0; i < MESSAGES; i++)
            device_expect_message(watcher, "t", scratch_printf("%d", i));
    }
    process_stop(broker);
}

Test(websocket, a_ping_is_answered_in_the_middle_of_a_packet)
{
    start(NULL);
    const int page = connect_page((struct wire_connect){.id = "page"});
    browser_send(page, BROWSER_FIRST_FRAGMENT, "\xc0", 1);
    browser_send(page, BROWSER_PING, "hello", 5);
    tcp_expect_text(page, "\x8a\x05hello");
    browser_send(page, BROWSER_PING, NULL, 0);
    tcp_expect(page, "\x8a", 2);
    browser_send(page, BROWSER_LAST_FRAGMENT, "", 1);
    browser_expect_hex(page, "d0 00");
    process_stop(broker);
}

Test(websocket, pongs_do_not_pile_up_for_a_client_that_is_not_reading)
{
    enum {
        BATCH = 1000,
        BATCHES = 120
    };
    start(NULL);
    struct device *watcher = watch();
    const int page = connect_page((struct wire_connect){.id = "page"});
    struct wire pings = {0};
    for (int i = 0; i < BATCH; i++)
        browser_put_frame(&pings, BROWSER_PING, (uint8_t[125]){0}, 125);
    for (int i = 0; i < BATCHES; i++)
        tcp_send(page, pings.bytes, pings.length);
    browser_send(page, BROWSER_PING, "last", 4);
    browser_send(page, BROWSER_BINARY, "\x30\x04\x00\x01tx", 6);
    device_expect_message(watcher, "t", "x");

    size_t pongs = 0;
    for (uint8_t frame[127]; tcp_receive(page, frame, 2), frame[1] == 125; pongs++)
        tcp_receive(page, frame + 2, 125);
    tcp_expect_text(page, "last");
    cr_assert_lt(pongs, BATCH * BATCHES);
    process_stop(broker);
}

Test(websocket, a_close_is_echoed_and_without_a_disconnect_it_sends_the_will)
{
    start(NULL);
    struct device *watcher = watch();
    int page = connect_page((struct wire_connect){.will = {.topic = "will", .payload = "polite"}});
    browser_send(page, BROWSER_BINARY, "\xe0", 2);
    browser_expect_close(page, 1000);

    page = connect_page((struct wire_connect){.will = {.topic = "will", .payload = "abrupt"}});
    browser_send(page, BROWSER_CLOSE, "\x0f\xa0 bye", 6);
    browser_expect_close(page, 4000);
    device_expect_message(watcher, "will", "abrupt");
    process_stop(broker);
}

Test(websocket, the_reason_for_a_close_may_be_any_utf_8)
{
    start(NULL);
    const int page = connect_page((struct wire_connect){.id = "page"});
    browser_send(page, BROWSER_CLOSE, "\x0f\xa0 \0 é", 7);
    browser_expect_close(page, 4000);
    process_stop(broker);
}

Test(websocket, a_bad_frame_closes_that_connection_alone_and_shutdown_the_rest)
{
    start(NULL);
    const int bystander = connect_page((struct wire_connect){.id = "bystander"});
    const int page = connect_page((struct wire_connect){.id = "page"});
    browser_send(page, 0x81, "text", 4);
    browser_expect_close(page, 1003);
    process_await_log(broker, "binary WebSocket frames");

    browser_send(bystander, BROWSER_BINARY, "\xc0", 2);
    browser_expect_hex(bystander, "d0 00");
    process_stop(broker);
    browser_expect_close(bystander, 1000);
}

Test(websocket, the_packet_size_limit_applies_before_the_frame_has_arrived)
{
    start(WORDS("--max-packet-size", "1K"));
    const int page = connect_page((struct wire_connect){.id = "page"});
    device_send_hex(device_on(page), "82 ff 00 00 01 00 00 00 00 00 00 00 00 00 30 ff 7f");
    browser_expect_close(page, 1000);
    process_stop(broker);
}

Test(websocket, a_refused_handshake_is_answered_logged_and_closed)
{
    start(WORDS("--ws-origin", "https://app.example"));
    int page = tcp_connect(ws_port);
    tcp_send_text(page, browser_request("h", "Origin: https://other.example\r\n"));
    cr_assert_not_null(strstr(tcp_receive_all(page, NULL), "HTTP/1.1 403 "));
    process_await_log(broker, "\"https://other.example\" is not allowed; --ws-origin");

    page = tcp_connect(ws_port);
    tcp_send_text(page, browser_request("h", "Origin: https://app.example\r\n"));
    tcp_expect_text(page, "HTTP/1.1 101 ");
    process_stop(broker);
}

Test(websocket, the_origin_that_arduinos_client_sends_can_be_allowed)
{
    start(WORDS("--ws-origin", "file://"));
    const int board = tcp_connect(ws_port);
    tcp_send_text(board, browser_request("h", "Origin: file://\r\n"));
    tcp_expect_text(board, "HTTP/1.1 101 ");
    process_stop(broker);
}

Test(websocket, the_time_to_connect_covers_the_handshake_and_what_follows)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    start(WORDS("--connect-timeout", "1"));
    const int unfinished = tcp_connect(ws_port);
    tcp_send_text(unfinished, "GET / HTTP/1.1\r\n");
    const int silent = tcp_connect(ws_port);
    tcp_send_text(silent, browser_request("h", ""));
    fake_clock_advance(1001);
    tcp_expect_closed(unfinished);
    tcp_receive_all(silent, NULL);
    process_await_log_count(broker, "CONNECT", 2);
    process_stop(broker);
}
