/* The handshake, the frames and the PROXY header, without sockets. */
#include "browser.h"

#include "transport/proxy/header.h"
#include "transport/websocket/frame.h"
#include "transport/websocket/upgrade.h"

#include <criterion/criterion.h>

static struct span from_hex(const char *hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, hex);
    return (struct span){wire.bytes, wire.length};
}

static void expect_answer(const char *request, const struct origin_rules *rules, const char *part)
{
    struct text answer = {0};
    struct upgrade upgrade = {0};
    size_t length;
    const char *rule = upgrade_answer(span_of(request), &upgrade, rules, &length, &answer);
    const char *text = scratch_printf("%.*s", SPAN_ARGUMENTS(text_span(&answer)));
    text_free(&answer);
    cr_assert(strstr(text, part) != NULL, "wanted \"%s\" in %s\nfor %.300s", part, text, request);
    cr_assert_eq(rule == NULL, strstr(text, " 101 ") != NULL);
}

/* The answer to the usual request, with one piece of it replaced. */
static void expect_changed(const char *piece, const char *replacement, const char *part)
{
    const char *request = browser_request("h", "");
    const char *at = strstr(request, piece);
    expect_answer(
        scratch_printf("%.*s%s%s", (int)(at - request), request, replacement, at + strlen(piece)),
        &(struct origin_rules){0}, part);
}

static void expect_origin(const struct origin_rules *rules, const char *host, const char *origin,
                          const char *status)
{
    expect_answer(browser_request(host, scratch_printf("Origin: %s\r\n", origin)), rules, status);
}

Test(upgrade, the_key_of_rfc_6455_gets_its_answer)
{
    expect_changed("", "", "\r\nSec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n");
}

Test(upgrade, fields_are_read_as_browsers_write_them)
{
    expect_changed("Connection: Upgrade", "connection:keep-alive, upgrade\t", " 101 ");
    expect_changed(": mqtt", ": chat, mqttv3.1,mqtt", "Protocol: mqtt\r\n");
    expect_changed(": mqtt", ": chat\r\nSec-WebSocket-Protocol: mqttv3.1",
                   "Protocol: mqttv3.1\r\n");
}

Test(upgrade, a_bad_request_is_told_the_rule)
{
    expect_changed("GET", "POST", "send an HTTP/1.1 GET");
    expect_changed("1.1", "1.0", "send an HTTP/1.1 GET");
    expect_changed("websocket", "h2c", "that upgrades");
    expect_changed(" /mqtt", "", "METHOD TARGET");
    expect_changed("GET", "\r\n\r\nGET", "METHOD TARGET");
    expect_changed("Host: h\r\n", "", "one Host");
    expect_changed("Host:", "Host :", "NAME: VALUE");
    expect_changed("\r\n", "\n", "CRLF");
    expect_changed(": 13", ": 8", "Sec-WebSocket-Version: 13\r\n");
    expect_changed("dGhl", "", "16 bytes");
    expect_changed(": mqtt", ": mqtt5", "must offer mqtt");
    expect_changed("GET", "\x10\x0c", "plain HTTP");
    expect_changed("GET", "\x16\x03\x01", "speaks TLS");
    expect_changed("Host:", "Origin: a\r\nOrigin: b\r\nHost:", "two Origin");
}

Test(upgrade, the_head_may_fill_16_kib_and_no_more)
{
    const int room = 16 * 1024 - (int)strlen(browser_request("h", ""));
    expect_changed("/mqtt", scratch_printf("/mqtt%0*d", room, 0), " 101 ");
    expect_changed("/mqtt", scratch_printf("/mqtt%0*d", room + 1, 0), "must fit in 16 KiB");
}

Test(upgrade, other_origins_are_refused_unless_configured)
{
    struct origin_rules rules = {.allowed = {(const char *[]){"https://app.example", "*"}, 1}};
    expect_origin(&rules, "h", "https://APP.example", " 101 ");
    for (const char *const *other = WORDS("http://app.example", "https://app.example.test",
                                          "http://127.0.0.1:81", "null", "");
         *other != NULL; other++)
        expect_origin(&rules, "127.0.0.1:80", *other, " 403 ");
    rules.allowed.count = 2;
    expect_origin(&rules, "h", "http://any.example", " 101 ");
}

Test(upgrade, a_refusal_names_the_origin_and_the_cure_however_long_the_origin_is)
{
    const struct origin_rules rules = {0};
    expect_origin(&rules, "h", "file://", "\"file://\" is not allowed");
    expect_origin(&rules, "h", scratch_printf("http://%09000d", 0), "--ws-origin ORIGIN admits it");
}

Test(upgrade, the_brokers_own_origin_passes_unless_it_could_be_a_rebound_name)
{
    struct origin_rules rules = {0};
    expect_origin(&rules, "127.0.0.1:80", "https://127.0.0.1:80", " 101 ");
    expect_origin(&rules, "[::1]:80", "http://[::1]:80", " 101 ");
    expect_origin(&rules, "localhost:80", "http://localhost:80", " 101 ");
    expect_origin(&rules, "name.example:80", "http://name.example:80", " 403 ");
    rules.needs_password = true;
    expect_origin(&rules, "name.example:80", "http://name.example:80", " 101 ");
    rules.needs_password = false;
    expect_origin(&rules, "name.example:80", "http://name.example:80", " 403 ");
}

/* Reads to the end of the input or the first broken rule. */
static const char *read_frames(const char *hex, struct frame_piece *piece)
{
    static uint8_t buffer[FRAME_PIECE_SIZE];
    struct frame_reader reader = {0};
    const char *rule = NULL;
    for (struct span input = from_hex(hex); rule == NULL && input.length > 0;) {
        rule = frame_read(&reader, input, buffer, piece);
        cr_assert(rule != NULL || piece->used > 0, "%s", hex);
        input = span_after(input, piece->used);
    }
    return rule;
}

static void expect_bad_frame(const char *hex, uint16_t status, const char *part)
{
    struct frame_piece piece = {0};
    const char *rule = read_frames(hex, &piece);
    cr_assert(rule != NULL && strstr(rule, part) != NULL && piece.status == status, "%s", hex);
}

Test(frames, a_payload_is_handed_on_before_its_frame_is_whole)
{
    struct frame_piece piece = {0};
    cr_assert_null(read_frames("82 ff 7f ff ff ff ff ff ff ff 37 fa 21 3d 7f 9f 4d 51 58", &piece));
    cr_assert(span_equals(piece.payload, span_of("Hello")));
}

Test(frames, a_bad_frame_gets_its_rule_and_status)
{
    expect_bad_frame("82 00", 1002, "must mask");
    expect_bad_frame("c2 80", 1002, "reserved bits");
    expect_bad_frame("83 80", 1002, "opcode");
    expect_bad_frame("81 80", 1003, "binary");
    expect_bad_frame("80 80", 1002, "must follow a fragment");
    expect_bad_frame("02 80 00 00 00 00 82 80", 1002, "must end before");
    expect_bad_frame("09 80", 1002, "must be whole");
    expect_bad_frame("89 fe", 1002, "125 bytes");
    expect_bad_frame("82 ff 80 00 00 00 00 00 00 00 00 00 00 00", 1002, "63 bits");
    expect_bad_frame("88 81 00 00 00 00 03", 1002, "status");
    expect_bad_frame("88 82 00 00 00 00 03 ed", 1002, "status");
    expect_bad_frame("88 83 00 00 00 00 03 e8 ff", 1007, "UTF-8");
}

Test(frames, a_length_is_written_in_its_shortest_form)
{
    const uint64_t lengths[] = {125, 126, 65535, 65536};
    const char *const headers[] = {"82 7d", "82 7e 00 7e", "82 7e ff ff",
                                   "82 7f 00 00 00 00 00 01 00 00"};
    for (size_t i = 0; i < 4; i++) {
        uint8_t header[FRAME_LONGEST_HEADER];
        const size_t size = frame_write_header(FRAME_BINARY, lengths[i], header);
        cr_assert(span_equals((struct span){header, size}, from_hex(headers[i])), "%s", headers[i]);
    }
}

static struct span version_2(const char *hex)
{
    return from_hex(scratch_printf("0d 0a 0d 0a 00 0d 0a 'QUIT' 0a %s", hex));
}

/* Every part of the header asks for more, and the whole names the peer. */
static void expect_peer(struct span input, const char *peer)
{
    struct proxy_header header;
    for (size_t length = 1; length <= input.length; length++) {
        cr_assert_null(proxy_header_read((struct span){input.data, length}, &header), "%s", peer);
        cr_assert_eq(header.length, length == input.length ? length : 0);
    }
    cr_assert_str_eq(header.peer, peer);
}

static void expect_bad_header(struct span input, const char *part)
{
    struct proxy_header header;
    const char *rule = proxy_header_read(input, &header);
    cr_assert(rule != NULL && strstr(rule, part) != NULL, "%s",
              wire_show(input.data, input.length));
}

Test(proxy_header, both_versions_name_the_source)
{
    expect_peer(span_of("PROXY TCP4 192.0.2.1 192.0.2.2 65535 1\r\n"), "192.0.2.1:65535");
    expect_peer(span_of("PROXY TCP6 2001:DB8:0::1 ::1 0 2\r\n"), "[2001:db8::1]:0");
    expect_peer(version_2("21 11 00 10 c0 00 02 01 c0 00 02 02 c3 50 00 01 04 00 01 00"),
                "192.0.2.1:50000");
    expect_peer(version_2("21 21 00 24 20 01 0d b8 00 00 00 00 00 00 00 00 00 00 00 01 "
                          "'sixteen bytes...' 00 07 00 08"),
                "[2001:db8::1]:7");
}

Test(proxy_header, a_health_check_or_another_family_names_nobody)
{
    expect_peer(span_of("PROXY UNKNOWN\r\n"), "");
    expect_peer(span_of(scratch_printf("PROXY UNKNOWN %091d\r\n", 0)), "");
    expect_peer(version_2("20 11 00 0c 'twelve bytes'"), "");
    expect_peer(version_2("21 00 00 00"), "");
}

Test(proxy_header, a_bad_header_gets_its_rule)
{
    expect_bad_header(from_hex("10"), "must start with a PROXY header");
    expect_bad_header(span_of("PROXY UNKNOWN\n"), "CRLF");
    expect_bad_header(span_of(scratch_printf("PROXY UNKNOWN %092d\r\n", 0)), "107 bytes");
    expect_bad_header(span_of("PROXY \r\n"), "TCP4, TCP6 or UNKNOWN");
    for (const char *const *rest =
             WORDS("::1 ::1 1 2", "192.0.2.1 192.0.2.2 65536 2", "192.0.2.1 192.0.2.2 01 2",
                   "192.0.2.1 192.0.2.2 1", "192.0.2.1 192.0.2.2 1 2 3");
         *rest != NULL; rest++)
        expect_bad_header(span_of(scratch_printf("PROXY TCP4 %s\r\n", *rest)), "two addresses");
    expect_bad_header(version_2("22 11 00 00"), "LOCAL or PROXY");
    expect_bad_header(version_2("21 41 00 00"), "family");
    expect_bad_header(version_2("21 11 00 0b 'eleven byte'"), "long enough");
    expect_bad_header(version_2("21 11 3f f1"), "16 KiB");
}
