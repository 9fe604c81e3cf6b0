/* Flags and the configuration file, without a broker. */
#include "fixtures.h"

#include "app/flags.h"
#include "app/listener_plan.h"

#include <stdlib.h>

static struct settings settings;

static int parse(const char *const *words)
{
    const char *const *argv = process_join_words(WORDS("server"), words);
    int argc = 0;
    while (argv[argc] != NULL)
        argc++;
    settings_free(&settings);
    return settings_parse(&settings, argc, (char **)argv, NULL);
}

static void expect_bad(const char *const *words, const char *cause)
{
    const char *log = capture_log();
    cr_assert_lt(parse(words), 0, "%s", cause);
    expect_one_line(scratch_read_file(log), cause);
}

static void expect_bad_file(const char *text, const char *line_and_cause)
{
    const char *path = scratch_file(text);
    expect_bad(WORDS("--config", path, "--port", "1"),
               scratch_printf("%s%s", path, line_and_cause));
}

Test(settings, the_defaults_are_the_stated_ones)
{
    const struct limits limits = {
        .packet_bytes = 16 << 20,
        .connect_seconds = 10,
        .connections = 1000000,
        .subscriptions = 100000,
        .topic_levels = 200,
        .retained_bytes = 1 << 30,
        .queue_bytes = 256 << 20,
        .parked_bytes = 1 << 20,
        .memory_bytes = UINT64_C(4) << 30,
        .in_flight = 1024,
        .delayed_messages = 1000000,
        .stall_seconds = 10,
    };
    cr_assert_eq(parse(NULL), 0);
    cr_assert_arr_eq(&settings.limits, &limits, sizeof limits);
    cr_assert(settings.port == 1883 && settings.mode == MODE_MQTT && !settings.allow_anonymous);
    cr_assert(settings.ws_port == PORT_OFF && settings.proxy_port == PORT_OFF &&
              settings.http_port == PORT_OFF);
    cr_assert_str_eq(settings.bind, "127.0.0.1");
    cr_assert_eq(settings.sync, STORE_SYNC_ALWAYS);
}

Test(settings, echo_has_its_own_port_unless_one_is_given)
{
    cr_assert(parse(WORDS("--mode", "echo")) == 0 && settings.port == 9000);
    cr_assert(parse(WORDS("--port", "1883", "--mode", "echo")) == 0 && settings.port == 1883);
    cr_assert_eq(parse(WORDS("--mode", "echo", "--config", scratch_file("port 7"))), 0);
    cr_assert_eq(settings.port, 7);
}

Test(settings, flags_override_the_file_wherever_they_stand)
{
    const char *path =
        scratch_file("port 1\nmax-memory 2g\ntrace\nsalvage true\ntrigger edge\n"
                     "sync interval\nhttp-host a\nhttp-host b\nws-origin http://a\n");
    cr_assert_eq(
        parse(WORDS("--port", "2", "--config", path, "--trace=false", "--ws-origin", "http://b/")),
        0);
    cr_assert(settings.port == 2 && !settings.trace && settings.salvage);
    cr_assert(settings.trigger == EVENT_LOOP_EDGE && settings.sync == STORE_SYNC_INTERVAL);
    cr_assert_eq(settings.limits.memory_bytes, UINT64_C(2) << 30);
    cr_assert(settings.http_hosts.count == 2 && settings.ws_origins.count == 1);
    cr_assert_str_eq(settings.ws_origins.items[0], "http://b");
}

Test(settings, the_file_reads_the_same_however_it_was_saved)
{
    const char *path = scratch_file("\xef\xbb\xbfport\t7 \r\n\r\n  # port 8\r\n"
                                    "\tdata-dir \t my data#1\t\r\nmax-queue-bytes 3K");
    cr_assert_eq(parse(WORDS("--config", path)), 0);
    cr_assert(settings.port == 7 && settings.limits.queue_bytes == 3072);
    cr_assert_str_eq(settings.data_dir, "my data#1");
}

Test(settings, a_bad_flag_gets_one_line_with_cause_and_cure)
{
    expect_bad(WORDS("--prot", "1"), "\"--prot\" is not a flag; --help");
    expect_bad(WORDS("--trace", "-xy"), "\"-xy\" is not a flag");
    expect_bad(WORDS("1883"), "\"1883\" is not a flag");
    expect_bad(WORDS("--port"), "--port needs a value: give it a port from 0 to 65535");
    for (const char *const *port = WORDS("65536", "-1", "", "1x", "off"); *port != NULL; port++)
        expect_bad(WORDS("--port", *port), "--port takes a port from 0 to 65535, not");
    for (const char *const *size =
             WORDS("0", "G", "1T", "1.5G", "17179869185G", "18446744073709551617");
         *size != NULL; size++)
        expect_bad(WORDS("--max-memory", *size), "--max-memory takes a size");
    expect_bad(WORDS("--max-topic-levels", "1001"), "a number from 1 to 1000, not \"1001\"");
    expect_bad(WORDS("--max-inflight", "65536"), "a number from 1 to 65535");
    expect_bad(WORDS("--mode", "http"), "--mode takes mqtt|echo");
    expect_bad(WORDS("--bind", "localhost"), "a numeric address");
    expect_bad(WORDS("--ws-origin", "example.com"), "such as https://example.com");
    expect_bad(WORDS("--ws-origin", "https://example.com/app"), "no path");
    expect_bad(WORDS("--http-password", ""), "--http-password takes 1 to");
    expect_bad(WORDS("--add-user", "alice"), "give --password-file");
}

Test(settings, a_bad_line_is_named_with_its_cause)
{
    expect_bad_file("\nallow_anonymous true\n", ":2: \"allow_anonymous\" is not a setting");
    expect_bad_file("port x\n", ":1: port takes a port from 0 to 65535, not \"x\"");
    expect_bad_file("trace yes\n", ":1: trace takes true, false or nothing");
    expect_bad_file("port 1\n#\nport 2\n", ":3: port is already set on line 1");
    expect_bad_file("add-user alice\n", ":1: add-user cannot be set in a file");
    expect_bad_file("data-dir d # here\n", ":1: a comment needs a line of its own");
    expect_bad_file("http-password 'x'\n", ":1: a value takes no quotes");
    expect_bad(WORDS("--config", scratch_printf("%s/none", scratch_folder())), "No such file");
    expect_bad(WORDS("--config", scratch_folder()), "Is a directory");
}

Test(settings, a_flag_may_be_shortened_while_it_stays_unique)
{
    cr_assert_eq(parse(WORDS("--data", "d", "--max-mem=1M", "--port=5")), 0);
    cr_assert(settings.data_dir != NULL && settings.limits.memory_bytes == 1 << 20);
    expect_bad(WORDS("--max", "1"), "\"--max\" is not a flag");
    expect_bad(WORDS("--"), "\"--\" is not a flag");
}

Test(settings, a_line_of_mosquittos_is_answered_with_ours)
{
    const char *const lines[][2] = {
        {"password_file /etc/p w", "`password-file /etc/p w`"},
        {"allow_anonymous false", "`allow-anonymous false`"},
        {"listener 1883 0.0.0.0", "`listener 0.0.0.0:1883`"},
        {"listener 1884", "`listener 0.0.0.0:1884`"},
        {"listener 1883 ::1", "`listener [::1]:1883`"},
        {"persistence_location /var/lib/m/", "`data-dir /var/lib/m/`"},
        {"persistence true", "`data-dir DIR`"},
    };
    for (size_t i = 0; i < sizeof lines / sizeof lines[0]; i++)
        expect_bad(WORDS("--config", scratch_file(lines[i][0])), lines[i][1]);
}

Test(settings, a_mistyped_name_does_not_put_its_password_in_the_log)
{
    const char *log = capture_log();
    const char *path =
        scratch_file("http-password=hunter2\nhttp_password hunter2\nremote_password hunter2\n");
    cr_assert_lt(parse(WORDS("--http-pasword=hunter2", "--htp", "hunter2", "--config", path)), 0);
    cr_assert_not_null(strstr(scratch_read_file(log), ":3: "));
    cr_assert_null(strstr(scratch_read_file(log), "hunter2"));
}

Test(settings, a_file_that_is_not_settings_at_all_is_given_up_on)
{
    const char *log = capture_log();
    char *text = scratch_allocate(200 * 1024 + 1);
    for (size_t i = 0; i < 100; i++)
        memcpy(text + 2 * i, "x\n", sizeof "x\n");
    cr_assert_lt(parse(WORDS("--config", scratch_file(text))), 0);
    cr_assert(strstr(scratch_read_file(log), ":20: ") && !strstr(scratch_read_file(log), ":21: "));
    expect_bad_file(memset(text, 'x', 200 * 1024), ":1: a line must be shorter than 128 KiB");
    expect_bad(WORDS("--config", "/dev/zero"), ":1: the line has a NUL byte");
}

Test(settings, a_listener_replaces_the_default_one_but_not_one_that_was_asked_for)
{
    cr_assert(parse(WORDS("--listener", "[::1]:7  anonymous ws")) == 0 &&
              settings.port == PORT_OFF);
    cr_assert_eq(parse(WORDS("--listener", "[::1]:7 anonymous ws", "--port", "8")), 0);
    const struct listener_plan plan = listener_plan_make(&settings);
    cr_assert(plan.count == 2 && plan.items[0].port == 8 && !plan.items[0].admits_anonymous);
    cr_assert(plan.items[1].kind == LISTENER_WEBSOCKET && plan.items[1].admits_anonymous);
    free(plan.items);
    for (const char *const *bad =
             WORDS("", "1883", "localhost:1", "127.0.0.1:1 ws proxy", "[::]:1 tls");
         *bad != NULL; bad++)
        expect_bad(WORDS("--listener", *bad), "--listener takes a numeric ADDR:PORT");
}

static const char *const *two_listeners(const char *first, const char *second)
{
    return process_join_words(WORDS("--allow-anonymous", "--listener", first),
                              WORDS("--listener", second));
}

Test(settings, two_listeners_may_share_a_port_only_on_different_addresses)
{
    expect_bad(WORDS("--ws-port", "1883"), "--port on 127.0.0.1 and --ws-port on 127.0.0.1 both");
    expect_bad(two_listeners("127.0.0.1:5", "0.0.0.0:5 ws"), "both want port 5");
    expect_bad(two_listeners("[::]:5", "127.0.0.1:5"), "both want port 5");
    expect_bad(two_listeners("[::1]:5", "[0::1]:5"), "both want port 5");
    cr_assert_eq(parse(two_listeners("127.0.0.1:5", "127.0.0.2:5")), 0);
    cr_assert_eq(parse(two_listeners("0.0.0.0:5", "[::]:5")), 0);
    cr_assert_eq(parse(two_listeners("127.0.0.1:0", "127.0.0.1:0")), 0);
}

Test(settings, beyond_loopback_needs_a_password_or_an_explicit_choice)
{
    for (const char *const *far = WORDS("0.0.0.0", "::", "::ffff:192.0.2.1"); *far != NULL; far++) {
        expect_bad(WORDS("--bind", *far), "give --password-file FILE, or --allow-anonymous");
        expect_bad(WORDS("--proxy-bind", *far, "--proxy-port", "0"), "--proxy-bind beyond");
        expect_bad(WORDS("--http-bind", *far, "--allow-anonymous"), "give --http-password");
        expect_bad(WORDS("--bind", *far, "--mode", "echo", "--ws-port", "0"), "--bind beyond");
        cr_assert_eq(parse(WORDS("--bind", *far, "--allow-anonymous")), 0);
        cr_assert_eq(parse(WORDS("--bind", *far, "--password-file", "p")), 0);
        cr_assert_eq(parse(WORDS("--bind", *far, "--mode", "echo")), 0);
        cr_assert_eq(parse(WORDS("--http-bind", *far, "--http-password", "p")), 0);
    }
    expect_bad(WORDS("--listener", "0.0.0.0:1"), "--listener beyond loopback");
    cr_assert_eq(parse(WORDS("--listener", "0.0.0.0:1 anonymous")), 0);
    cr_assert_eq(parse(WORDS("--bind", "::1", "--http-bind", "127.0.0.2")), 0);
}

static const char *const *bridge(const char *address, const char *up, const char *down)
{
    return process_join_words(WORDS("--bridge-client-id", "b", "--bridge-address", address),
                              WORDS("--bridge-up", up, "--bridge-down", down));
}

Test(settings, a_bridge_takes_filters_that_may_overlap_but_not_block_each_other)
{
    cr_assert_eq(parse(bridge("[::1]:1883", "site/1/", "site/10")), 0);
    cr_assert_str_eq(settings.bridge.up.items[0], "site/1/#");
    const char *const usable[][2] = {{"site", "site/1"}, {"z/#", "z/+/set"}, {"+/x", "a/#"},
                                     {"$SYS/#", "#"},    {"a/+/b", "a/+"},   {"a/#", "a/+/#"}};
    for (size_t i = 0; i < sizeof usable / sizeof usable[0]; i++)
        cr_assert_eq(parse(bridge("broker-1.example.com:1", usable[i][0], usable[i][1])), 0);
    const char *const blocked[][2] = {
        {"site/1/up", "site/1/"}, {"site", "site"}, {"a/+/b", "+/+/+"}, {"a/+", "a/+/#"}};
    for (size_t i = 0; i < sizeof blocked / sizeof blocked[0]; i++)
        expect_bad(bridge("127.0.0.1:1", blocked[i][0], blocked[i][1]), "never goes up");
    expect_bad(bridge("127.0.0.1:1", "up/#/x", "down"), "--bridge-up takes a prefix");
    expect_bad(bridge("127.0.0.1:1", "up", "/"), "--bridge-down takes a prefix");
    expect_bad(bridge("127.0.0.1:1", scratch_printf("%065530d", 0), "down"), "too long");
    expect_bad(process_join_words(bridge("a:1", "up", "down"), WORDS("--bridge-topic-prefix=a/+")),
               "no wildcard");
}

Test(settings, a_bridge_needs_an_address_a_client_id_and_topics_that_go_once)
{
    for (const char *const *bad = WORDS("127.0.0.1", "::1:1883", "127.0.0.1:0", "[:1", ":1", "a:0",
                                        "192.0.2:1", "mqtt://a:1", "[a]:1");
         *bad != NULL; bad++)
        expect_bad(bridge(*bad, "up", "down"), "takes HOST:PORT");
    expect_bad(WORDS("--bridge-address", "127.0.0.1:1", "--bridge-up", "a"), "no client id");
    expect_bad(WORDS("--bridge-address", "127.0.0.1:1", "--bridge-client-id", "a"), "no topics");
    for (const char *const *flag =
             WORDS("--bridge-up=up/x", "--bridge-up=+/x", "--bridge-down=down");
         *flag; flag++)
        expect_bad(process_join_words(bridge("127.0.0.1:1", "up", "down"), WORDS(*flag)), "twice");
    expect_bad(WORDS("--bridge-up", "a"), "give --bridge-address");
}

Test(settings, the_manual_and_the_man_page_have_every_flag)
{
    const char *manual = scratch_read_file("notes/settings.md");
    char *page = scratch_read_file("09-mqtt-broker/packaging/ninemq.1");
    char *end = page;
    for (const char *from = page; *from != '\0'; from++) {
        if (*from != '\\')
            *end++ = *from;
    }
    *end = '\0';
    for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
        const char *row = strstr(manual, scratch_printf("\n| `--%s%s", flag->name,
                                                        flag->kind == FLAG_SWITCH ? "`" : " "));
        cr_assert(row != NULL && strstr(page, scratch_printf(" --%s", flag->name)), "%s",
                  flag->name);
        if (flag->initial != NULL)
            cr_assert(strstr(row, scratch_printf("` | %s |", flag->initial)) == strstr(row, "` |"),
                      "the default of %s", flag->name);
    }
}

Test(settings, the_man_page_explains_the_special_topics)
{
    const char *topics =
        strstr(scratch_read_file("09-mqtt-broker/packaging/ninemq.1"), ".SH TOPICS");
    cr_assert_not_null(topics);
    for (const char *const *name =
             WORDS("$share/", "$delayed/", "$SYS/broker/", "$SYS/clients/online",
                   "$SYS/clients/offline", "$SYS/clients/dropped");
         *name != NULL; name++)
        cr_assert_not_null(strstr(topics, *name), "%s", *name);
}

Test(settings, the_sample_file_is_valid_with_every_line_switched_on)
{
    char *text = scratch_read_file("09-mqtt-broker/packaging/ninemq.conf");
    for (char *mark = text; (mark = strstr(mark, "\n#")) != NULL; mark++) {
        if (mark[2] != ' ')
            mark[1] = ' ';
    }
    cr_assert_eq(parse(WORDS("--config", scratch_file(text))), 0);
    cr_assert_eq(settings.bridge.addresses.count, 2);
}
