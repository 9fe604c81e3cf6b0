/* Who gets an answer, and what bad input gets. */
#include "viewer.h"

static void expect_refusal(const char *request, long status, const char *rule)
{
    const size_t logged = process_count_log(broker, rule);
    const struct reply reply = viewer_send(request);
    cr_assert_eq(reply.status, status, "%.200s gave %ld", request, reply.status);
    after(reply.body, rule);
    process_await_log_count(broker, rule, logged + 1);
}

static struct reply get_with(const char *path, const char *fields)
{
    return viewer_send(scratch_printf("GET %s HTTP/1.1\r\n%s\r\n\r\n", path, fields));
}

Test(http, its_listening_line_comes_last)
{
    broker = stage_start(9, WORDS("--http-port", "0", "--proxy-port", "0", "--ws-port", "0"));
    http_port = process_await_port(broker, 3);
    cr_assert_str_eq(viewer_get("/healthz"), "ok\n");
    process_stop(broker);
}

Test(http, a_busy_port_is_one_line_with_the_cure)
{
    uint16_t port;
    tcp_listen(&port);
    broker = process_run(stage_server_path(9),
                         WORDS("--port", "0", "--http-port", scratch_printf("%u", port)));
    cr_assert_eq(broker->status, 1);
    cr_assert_eq(process_count_log(broker, "choose another with --http-port"), 1);
    cr_assert_str_empty(process_output(broker));
}

Test(http, the_page_is_the_files_in_the_source_under_a_strict_policy)
{
    viewer_start(NULL);
    for (const char *const *file =
             WORDS("", "style.css", "icon.svg", "main.js", "charts.js", "lists.js", "show.js");
         *file != NULL; file++) {
        const struct reply reply = viewer_reply(viewer_ask(scratch_printf("/%s", *file)));
        cr_assert_str_eq(reply.body,
                         scratch_read_file(scratch_printf("09-mqtt-broker/dashboard/page/%s",
                                                          **file ? *file : "index.html")));
        after(reply.head, "Content-Security-Policy: default-src 'none'; script-src 'self';");
        after(reply.head, "X-Content-Type-Options: nosniff");
    }
    cr_assert_eq(viewer_reply(viewer_ask("/../main.c")).status, 404);
    process_stop(broker);
}

Test(http, head_gets_no_body)
{
    viewer_start(NULL);
    const int fd = tcp_connect(http_port);
    tcp_send_text(fd, "HEAD /healthz HTTP/1.0\r\n\r\n");
    cr_assert_str_eq(after(tcp_receive_all(fd, NULL), "Content-Length: "), "3\r\n\r\n");
    process_stop(broker);
}

Test(http, a_request_may_trickle_in_and_half_close)
{
    viewer_start(NULL);
    const int fd = tcp_connect(http_port);
    for (const char *byte = "GET /api/clients HTTP/1.1\r\nhost:[::1]\r\n\r\n"; *byte; byte++) {
        tcp_send(fd, byte, 1);
        tcp_await_sent(fd);
    }
    tcp_half_close(fd);
    cr_assert_str_eq(viewer_reply(fd).body,
                     "{\"total\":0,\"before\":0,\"next\":null,\"rows\":[]}\n");
    process_stop(broker);
}

Test(http, only_addresses_localhost_and_given_names_pass_as_host)
{
    viewer_start(WORDS("--http-host", "mq.example", "--http-host", "other.example:443"));
    for (const char *const *host = WORDS("localhost:8080", "127.0.0.1", "[::1]:80", "192.0.2.1:1",
                                         "MQ.example:8080", "other.example");
         *host != NULL; host++)
        cr_assert_eq(get_with("/metrics", scratch_printf("Host: %s", *host)).status, 200);
    for (const char *const *host = WORDS("evil.example", "localhost.evil.example", "[evil]", "",
                                         "127.0.0.1.evil.example", "mq.example.evil.example");
         *host != NULL; host++)
        expect_refusal(scratch_printf("GET /metrics HTTP/1.1\r\nHost: %s\r\n\r\n", *host), 403,
                       "--http-host NAME admits it");
    expect_refusal("GET / HTTP/1.1\r\n\r\n", 400, "one Host field");
    expect_refusal("GET / HTTP/1.0\r\nHost: a\r\nHost: localhost\r\n\r\n", 400, "one Host field");
    process_stop(broker);
}

Test(http, the_password_guards_all_but_healthz)
{
    const char *right = "Host: localhost\r\nAuthorization: basic YW55Om9wZW46c2VzYW1l";
    viewer_start(WORDS("--http-password", "open:sesame"));
    for (const char *const *path =
             WORDS("/", "/main.js", "/api/status", "/api/clients", "/metrics");
         *path != NULL; path++) {
        const struct reply reply = viewer_reply(viewer_ask(*path));
        cr_assert_eq(reply.status, 401);
        after(reply.head, "WWW-Authenticate: Basic");
        cr_assert_eq(get_with(*path, right).status, 200);
    }
    cr_assert_str_eq(viewer_get("/healthz"), "ok\n");
    cr_assert_eq(viewer_reply(viewer_ask("/healthz/../metrics")).status, 401);
    cr_assert_eq(process_count_log(broker, "password"), 0);

    /* A letter short, a letter long, no user name, another scheme, not base64, and nothing. */
    for (const char *const *wrong =
             WORDS("Basic YW55Om9wZW46c2VzYW0=", "Basic YW55Om9wZW46c2VzYW1lcw==",
                   "Basic b3BlbjpzZXNhbWU=", "Bearer YW55Om9wZW46c2VzYW1l", "Basic !!!!", "");
         *wrong != NULL; wrong++)
        expect_refusal(scratch_printf("GET / HTTP/1.0\r\nAuthorization: %s\r\n\r\n", *wrong), 401,
                       "password is wrong");
    process_stop(broker);
}

Test(http, bad_input_gets_its_rule_and_harms_nobody)
{
    viewer_start(NULL);
    struct device *lamp = device_connect(broker->port, "lamp");
    expect_refusal("\x16\x03\x01", 400, "the client speaks TLS");
    expect_refusal("GET / HTTP/1.1\n", 400, "must end in CRLF");
    expect_refusal("GET / HTTP/2\r\n\r\n", 400, "METHOD TARGET HTTP/1.1");
    expect_refusal("GET / HTTP/1.0\r\nno colon\r\n\r\n", 400, "NAME: VALUE");
    expect_refusal("GET metrics HTTP/1.0\r\n\r\n", 400, "must start with /");
    expect_refusal("DELETE /api/clients HTTP/1.0\r\n\r\n", 405, "read-only");
    expect_refusal("GET / HTTP/1.0\r\nContent-Length: 9999999999\r\n\r\n", 413, "no body");
    expect_refusal("GET / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", 413, "no body");
    expect_refusal("GET /api/clients?limit=201 HTTP/1.0\r\n\r\n", 400, "from 1 to 200");
    expect_refusal("GET /api/retained?sort=queued HTTP/1.0\r\n\r\n", 400, "clients takes sort");

    const int fd = tcp_connect(http_port);
    tcp_send_text(fd, "GET / HTTP/1.0\r\n");
    tcp_half_close(fd);
    after(viewer_reply(fd).body, "must end with an empty line");
    device_ping(lamp);
    process_stop(broker);
}

Test(http, a_head_may_fill_16_kib_and_no_more)
{
    const int filler = 16 * 1024 - (int)strlen("GET / HTTP/1.0\r\nA:\r\n\r\n");
    viewer_start(NULL);
    cr_assert_eq(viewer_send(scratch_printf("GET / HTTP/1.0\r\nA:%*s\r\n\r\n", filler, "")).status,
                 200);
    expect_refusal(scratch_printf("GET / HTTP/1.0\r\nA:%*s\r\n\r\n", filler + 1, ""), 431,
                   "must fit in 16 KiB");
    process_stop(broker);
}

Test(http, a_request_that_keeps_dripping_is_cut_off_at_five_seconds)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    viewer_start(NULL);
    const int64_t began = fake_clock_now_ms();
    const int silent = tcp_connect(http_port);
    const int dripping = tcp_connect(http_port);
    for (struct deadline deadline = deadline_start(); !tcp_readable_within(dripping, 0);) {
        tcp_try_send(dripping, "G", 1);
        fake_clock_advance(300);
        deadline_pause(deadline, "the request's time to run out");
    }
    cr_assert_geq(fake_clock_now_ms() - began, 5000);
    cr_assert_eq(viewer_reply(dripping).status, 408);
    cr_assert_eq(viewer_reply(silent).status, 408);
    cr_assert_eq(process_count_log(broker, "within 5 seconds"), 1);
    process_stop(broker);
}

Test(http, a_pause_of_the_broker_times_out_no_request_that_is_waiting)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    viewer_start(NULL);
    const int page = tcp_connect(http_port);
    const int list = tcp_connect(http_port);
    const int silent = tcp_connect(http_port);
    fake_clock_advance(1);
    process_pause(broker);
    tcp_send_text(page, "GET / HTTP/1.0\r\n\r\n");
    tcp_send_text(list, "GET /api/clients HTTP/1.0\r\n\r\n");
    for (const int64_t end = fake_clock_now_ms() + 6000; fake_clock_now_ms() < end;)
        fake_clock_tick();
    process_resume(broker);
    cr_assert_eq(viewer_reply(page).status, 200);
    cr_assert_eq(viewer_reply(list).status, 200);
    cr_assert_eq(viewer_reply(silent).status, 408);
    process_stop(broker);
}

Test(http, the_65th_connection_is_turned_away_until_one_closes)
{
    int held[64];
    viewer_start(NULL);
    for (size_t i = 0; i < 64; i++)
        held[i] = tcp_connect(http_port);
    for (int i = 0; i < 3; i++)
        cr_assert_eq(viewer_reply(tcp_connect(http_port)).status, 503);
    cr_assert_eq(process_count_log(broker, "64 connections at a time"), 1);

    tcp_send_text(held[63], "GET /healthz HTTP/1.0\r\n\r\n");
    cr_assert_eq(viewer_reply(held[63]).status, 200);
    viewer_await("/healthz", "ok\n");
    device_ping(device_connect(broker->port, "lamp"));
    process_stop(broker);
}
