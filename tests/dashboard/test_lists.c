/* The lists of a running broker. */
#include "viewer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

static void retain(struct device *device, const char *topic, const char *text)
{
    device_publish_message(
        device, (struct wire_message){.topic = topic, .payload = text, .qos = 1, .retain = true});
}

/* Leaves a session behind, with this many subscriptions. */
static void leave_session(const char *id, int filters)
{
    struct device *device = device_on(tcp_connect(broker->port));
    struct wire wire = {0};
    struct wire subscribe = {0};
    wire_put_connect(&wire, (struct wire_connect){.id = id, .keep_session = true});
    wire_put_u16(&subscribe, 1);
    for (int i = 0; i < filters; i++) {
        wire_put_string(&subscribe, scratch_printf("%s/%d", id, i));
        wire_put_byte(&subscribe, 1);
    }
    wire_put_packet(&wire, WIRE_SUBSCRIBE, &subscribe);
    device_send(device, &wire);
    device_expect(device, WIRE_CONNACK);
    device_expect(device, WIRE_SUBACK);
    device_disconnect(device);
}

static const char *column(const char *target, const char *name)
{
    return json_strings(viewer_get(target), name);
}

/* The key of the next page, or NULL. */
static const char *next_of(const char *page)
{
    const char *next = json_strings(page, "next");
    return *next ? scratch_printf("%.*s", (int)strlen(next) - 1, next) : NULL;
}

Test(lists, a_client_shows_its_address_its_queue_and_its_drops)
{
    viewer_start(WORDS("--max-queue-bytes", "4K"));
    leave_session("away", 1);
    struct device *slow = device_connect_with(
        broker->port, (struct wire_connect){.id = "slow", .user = "ann", .level = WIRE_MQTT_5});
    struct device *sensor = device_connect(broker->port, "sensor");
    device_subscribe(slow, "slow", 1);
    for (int i = 0; i < 100; i++)
        device_publish(sensor, "away/0", "x", 1);
    for (int i = 0; i < 3; i++) {
        device_publish(sensor, "slow", "x", 1);
        device_expect_message(slow, "slow", "x");
    }

    const char *row = viewer_get("/api/clients?q=slow");
    after(after(row, "\"user\":\"ann\",\"address\":\"127.0.0.1:"),
          "\"online\":true,\"protocol\":\"5.0\"");
    after(row, "\"subscriptions\":1,\"queued\":3,\"in_flight\":3,");
    row = viewer_get("/api/clients?q=away");
    after(row, "\"address\":\"\",\"online\":false");
    cr_assert_gt(json_number(row, "dropped"), 0);
    cr_assert_eq(json_number(row, "queued") + json_number(row, "dropped"), 100);

    cr_assert_str_eq(column("/api/clients", "client"), "away sensor slow ");
    cr_assert_str_eq(column("/api/clients?sort=queued", "client"), "away slow sensor ");
    cr_assert_str_eq(column("/api/clients?sort=dropped&q=w", "client"), "away slow ");
    cr_assert_str_eq(column("/api/clients?q=ann", "client"), "slow ");
    cr_assert_str_eq(column("/api/clients?q=127.0.0.1%3A", "client"), "sensor slow ");
    cr_assert_str_eq(column("/api/clients?q=nobody", "client"), "");
    process_stop(broker);
}

Test(lists, a_proxied_client_shows_its_own_address)
{
    broker = stage_start(9, WORDS("--proxy-port", "0", "--http-port", "0"));
    http_port = process_await_port(broker, 2);
    struct device *device = device_on(tcp_connect(process_await_port(broker, 1)));
    device_send_hex(device, "'PROXY TCP6 2001:db8::7 ::1 7 8883' 0d 0a");
    cr_assert_eq(device_handshake(device, (struct wire_connect){.id = "far"}), 0);
    cr_assert_str_eq(column("/api/clients", "address"), "[2001:db8::7]:7 ");
    process_stop(broker);
}

Test(lists, subscriptions_and_work_queues)
{
    viewer_start(NULL);
    struct device *one = device_connect(broker->port, "one");
    struct device *two =
        device_connect_with(broker->port, (struct wire_connect){.id = "two", .keep_session = true});
    device_subscribe(one, "hall/+/lamp", 2);
    device_subscribe(two, "hall/+/lamp", 0);
    device_subscribe(two, "$share/crew/jobs/#", 1);
    device_disconnect(two);
    after(viewer_get("/api/subscriptions"),
          "[\n{\"filter\":\"$share/crew/jobs/#\",\"client\":\"two\",\"qos\":1,\"online\":false},"
          "\n{\"filter\":\"hall/+/lamp\",\"client\":\"one\",\"qos\":2,\"online\":true},"
          "\n{\"filter\":\"hall/+/lamp\",\"client\":\"two\",\"qos\":0,\"online\":false}]");
    cr_assert_str_eq(column("/api/subscriptions?q=%2B", "client"), "one two ");
    cr_assert_str_eq(column("/api/subscriptions?q=one", "filter"), "hall/+/lamp ");

    device_publish(one, "jobs/1", "x", 1);
    device_publish(one, "jobs/2", "x", 1);
    viewer_await("/api/queues", "{\"name\":\"$share/crew/jobs/#\",\"members\":1,\"waiting\":2,");
    process_stop(broker);
}

/* The key of a page's first row. */
static const char *first_key(const char *target)
{
    const char *keys = after(viewer_get(target), "\"keys\":[\"");
    return scratch_printf("%.*s", (int)strcspn(keys, "\""), keys);
}

Test(lists, a_search_minds_neither_case_nor_spaces_at_its_ends)
{
    viewer_start(NULL);
    leave_session("Hall Lamp", 1);
    leave_session("halllamp", 1);
    cr_assert_str_eq(column("/api/clients?q=+hALL+lamp+", "client"), "Hall Lamp ");
    process_stop(broker);
}

Test(lists, one_client_comes_with_its_own_filters_even_from_a_sorted_list)
{
    viewer_start(NULL);
    leave_session("lamp", 2);
    leave_session("lamp-2", 1);
    device_publish(device_connect(broker->port, "switch"), "lamp/0", "on", 1);
    const char *key = first_key("/api/clients?sort=queued");
    cr_assert_str_eq(column(scratch_printf("/api/clients?row=%s", key), "client"), "lamp ");
    cr_assert_str_eq(column(scratch_printf("/api/subscriptions?client=%s", key), "filter"),
                     "lamp/0 lamp/1 ");
    process_stop(broker);
}

Test(lists, one_row_comes_with_its_texts_whole)
{
    const char *topic = scratch_printf("%01000d", 1);
    const char *payload = scratch_printf("%0100000d", 2);
    viewer_start(NULL);
    retain(device_connect(broker->port, "sensor"), topic, payload);
    cr_assert_lt(strlen(viewer_get("/api/retained")), 2000);
    const char *row =
        viewer_get(scratch_printf("/api/retained?row=%s", first_key("/api/retained")));
    after(row, scratch_printf("{\"topic\":\"%s\",\"payload\":\"%s\",", topic, payload));
    process_stop(broker);
}

/* On loopback the kernel would take megabytes of an answer. With the small segments of a real
 * network it takes little, and the rest stays with the broker. */
static int ask_and_read_nothing(const char *target)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(http_port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = (int)harness_must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    harness_must(setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &(int){1000}, sizeof(int)), "setsockopt");
    harness_must(connect(fd, (const struct sockaddr *)&address, sizeof address), "connect");
    tcp_send_text(fd, scratch_printf("GET %s HTTP/1.0\r\n\r\n", target));
    tcp_await(fd, POLLIN, "the start of the answer");
    return fd;
}

Test(lists, answers_that_nobody_reads_cannot_pile_up)
{
    enum {
        LENGTH = 256 * 1024, /* each byte takes six in JSON */
        VIEWERS = 4,
    };
    int viewers[VIEWERS];
    viewer_start(NULL);
    retain(device_connect(broker->port, "sensor"), "large",
           memset(scratch_allocate(LENGTH + 1), '\1', LENGTH));
    const char *row = scratch_printf("/api/retained?row=%s", first_key("/api/retained"));
    for (size_t i = 0; i < VIEWERS; i++)
        viewers[i] = ask_and_read_nothing(row);
    cr_assert_eq(viewer_reply(viewer_ask(row)).status, 503);
    viewer_get("/healthz");

    for (size_t i = 0; i < VIEWERS; i++)
        tcp_reset(viewers[i]);
    viewer_await("/api/retained", "large");
    process_stop(broker);
}

Test(lists, a_work_queues_messages_in_flight_count_once)
{
    viewer_start(NULL);
    struct device *member = device_connect(broker->port, "member");
    struct device *sensor = device_connect(broker->port, "sensor");
    device_subscribe(member, "$share/crew/jobs", 1);
    for (int i = 0; i < 70; i++)
        device_publish(sensor, "jobs", "x", 1);
    for (int i = 0; i < 64; i++)
        device_expect_message(member, "jobs", "x");
    const char *queue = viewer_get("/api/queues");
    cr_assert(json_number(queue, "waiting") == 6 && json_number(queue, "in_flight") == 64);
    cr_assert_eq(json_number(viewer_get("/api/status"), "queued_messages"), 70);
    process_stop(broker);
}

Test(lists, a_stalled_queue_is_marked_and_its_drops_outlast_the_client)
{
    viewer_start(WORDS("--max-queue-bytes", "2K", "--stall-seconds", "1"));
    struct device *frozen = device_connect(broker->port, "frozen");
    struct device *member = device_connect(broker->port, "member");
    struct device *sensor = device_connect(broker->port, "sensor");
    device_subscribe(frozen, "news", 1);
    device_subscribe(member, "$share/crew/jobs", 1);
    after(viewer_get("/api/clients?q=frozen"), "\"full\":false,\"stalled\":false");
    for (int i = 0; i < 40; i++)
        device_publish(sensor, "news", "x", 1);
    const char *row = viewer_get("/api/clients?q=frozen");
    after(row, "\"full\":true,\"stalled\":true");
    device_publish(sensor, "jobs", scratch_printf("%03000d", 0), 1);
    device_publish(sensor, "jobs", "too much", 0);
    viewer_await("/api/queues", "\"dropped\":1}");

    close(frozen->fd);
    close(member->fd);
    viewer_await("/api/clients", "\"total\":1,");
    const char *drops = viewer_await("/api/drops", "its last member has left\",\"dropped\":2,");
    cr_assert_str_eq(json_strings(drops, "name"), "frozen $share/crew/jobs ");
    cr_assert_eq(json_number(drops, "dropped"), json_number(row, "dropped"));
    cr_assert_eq(json_number(viewer_get("/api/status"), "messages_dropped"),
                 json_number(row, "dropped") + 2);
    process_stop(broker);
}

Test(lists, retained_messages_by_topic_without_sys)
{
    viewer_start(NULL);
    struct device *sensor = device_connect(broker->port, "sensor");
    retain(sensor, "b", "\xff\xfe");
    retain(sensor, "a/b", "21.5");
    retain(sensor, "$own/x", "1");
    const char *list = viewer_get("/api/retained");
    cr_assert_str_eq(json_strings(list, "topic"), "$own/x a/b b ");
    after(list, "{\"topic\":\"a/b\",\"payload\":\"21.5\",\"payload_bytes\":4,\"qos\":1}");
    after(list, "{\"topic\":\"b\",\"payload\":null,\"payload_bytes\":2,");
    cr_assert_str_eq(column("/api/retained?q=a/", "topic"), "a/b ");
    process_stop(broker);
}

Test(lists, delayed_messages_from_all_loops_by_due_time)
{
    viewer_start(NULL);
    for (int i = 0; i < 8; i++)
        device_publish(device_connect(broker->port, scratch_printf("sensor-%d", i)),
                       scratch_printf("$delayed/%d/t%d", 8000 - 1000 * i, i), "x", 1);
    const char *list = viewer_get("/api/delayed");
    cr_assert_str_eq(json_strings(list, "topic"), "t7 t6 t5 t4 t3 t2 t1 t0 ");
    cr_assert_float_eq(json_number(list, "due_in_seconds"), 1000, 100);
    process_stop(broker);
}

Test(lists, a_clients_text_stays_inside_its_json_string)
{
    const char *hostile = "\"},{\\\n\x1b<b>\xe7\x81\xaf";
    viewer_start(NULL);
    struct device *device =
        device_connect_with(broker->port, (struct wire_connect){.id = hostile, .user = hostile});
    retain(device, hostile, hostile);
    device_subscribe(device_connect(broker->port, "x"), hostile, 0);
    const char *quoted = "\"\\\"},{\\\\\\u000a\\u001b<b>\xe7\x81\xaf\"";
    after(viewer_get("/api/clients?q=%22%7D"),
          scratch_printf("{\"client\":%s,\"user\":%s,", quoted, quoted));
    after(viewer_get("/api/subscriptions"), scratch_printf("{\"filter\":%s,", quoted));
    after(viewer_get("/api/retained"),
          scratch_printf("{\"topic\":%s,\"payload\":%s,", quoted, quoted));
    process_stop(broker);
}

static double worker_turns(void)
{
    const char *status = viewer_get("/api/status");
    double turns = 0;
    for (int number = 1; number <= 4; number++)
        turns += json_number(json_loop(status, scratch_printf("worker-%d", number)), "turns");
    return turns;
}

Test(lists, ten_thousand_clients_come_page_by_page_and_slice_by_slice)
{
    const int count = stage_is_sanitized() ? 2000 : 10000;
    viewer_start(WORDS("--sys-interval", "0"));
    for (int i = 0; i < count; i++)
        leave_session(scratch_printf("c%04d", i * 7 % count), 10);

    int seen = 0;
    for (const char *key = ""; key != NULL;) {
        const char *page = viewer_get(scratch_printf("/api/clients?limit=200&after=%s", key));
        cr_assert(json_number(page, "total") == count && json_number(page, "before") == seen);
        for (const char *ids = json_strings(page, "client"); *ids; ids += strlen("c0000 "))
            cr_assert_eq(strncmp(ids, scratch_printf("c%04d ", seen++), 6), 0, "at %d", seen);
        key = next_of(page);
    }
    cr_assert_eq(seen, count);

    /* In one piece it would take each worker one turn. A slower machine only takes more. */
    const double turns = worker_turns();
    cr_assert_eq(json_number(viewer_get("/api/subscriptions"), "total"), 10 * count);
    cr_assert_geq(worker_turns() - turns, 3 * 4);
    process_stop(broker);
}

Test(lists, viewers_clients_and_the_broker_may_leave_at_any_moment)
{
    const char *const *lists = WORDS("clients", "subscriptions", "queues", "retained", "delayed");
    viewer_start(NULL);
    struct device *sensor = device_connect(broker->port, "sensor");
    for (int i = 0; i < 20; i++)
        leave_session(scratch_printf("many-%d", i), 500);
    for (int i = 0; i < 100; i++) {
        const char *target = scratch_printf("/api/%s", lists[i % 5]);
        const int patient = viewer_ask(target);
        const int hasty = viewer_ask(target);
        struct device *device = device_connect(broker->port, scratch_printf("many-%d", i));
        tcp_reset(hasty);
        device_subscribe(device, scratch_printf("$share/g%d/t", i), 1);
        retain(sensor, scratch_printf("t/%d", i % 7), i % 3 ? "x" : "");
        device_publish(sensor, "$delayed/0.01/t", "x", 1);
        close(device->fd);
        cr_assert_eq(viewer_reply(patient).status, 200);
        leave_session(scratch_printf("many-%d", i), 200);
    }
    for (int i = 0; i < 30; i++)
        viewer_ask(scratch_printf("/api/%s", lists[i % 5]));
    process_stop(broker);
}
