/* The parts of the generator that its honesty rests on. */
#include "base/format.h"
#include "engine/arrivals.h"
#include "engine/stamp.h"
#include "engine/traffic.h"
#include "harness/random.h"
#include "ninebench.h"

#include <math.h>

Test(arrivals, agrees_with_a_list_of_everything_seen)
{
    enum {
        NUMBERS = 300
    };
    struct random random = random_seeded(1);
    for (int round = 0; round < 50; round++) {
        struct arrivals arrivals = {0};
        bool seen[NUMBERS] = {false};
        size_t next = 0;
        size_t distinct = 0;
        bool agrees = true;
        for (size_t step = 1; step < 2 * NUMBERS; step++) {
            size_t number = random_below(&random, step / 2 + 1);
            enum arrival fresh = number < next ? ARRIVAL_LATE : ARRIVAL_NEW;
            agrees &=
                arrivals_record(&arrivals, number) == (seen[number] ? ARRIVAL_DUPLICATE : fresh);
            distinct += seen[number] ? 0 : 1;
            seen[number] = true;
            next = number < next ? next : number + 1;
            agrees &= arrivals.missing == next - distinct;
        }
        cr_assert(agrees, "in round %d", round);
        arrivals_free(&arrivals);
    }
}

Test(stamp, every_bit_of_a_payload_is_checked)
{
    uint8_t payload[100];
    struct stamper stamper;
    struct stamp stamp;
    stamper_init(&stamper, 7, sizeof payload);
    stamp_write(&stamper, (struct stamp){24999, UINT64_C(5000000000)}, payload);
    cr_assert(stamp_read(&stamper, payload, &stamp));
    cr_assert(stamp.sender == 24999 && stamp.sequence == UINT64_C(5000000000));
    for (size_t bit = 0; bit < 8 * sizeof payload; bit++) {
        payload[bit / 8] ^= (uint8_t)(1 << bit % 8);
        cr_assert_not(stamp_read(&stamper, payload, &stamp), "bit %zu", bit);
        payload[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    stamper_free(&stamper);
}

Test(histogram, a_percentile_is_never_low_and_at_most_a_64th_high)
{
    static struct histogram histogram;
    cr_assert(isnan(histogram_percentile(&histogram, 0.5)));
    for (int64_t i = 1; i <= 1000; i++)
        histogram_add(&histogram, i * i * i * i);
    for (int rank = 1; rank <= 1000; rank++) {
        double figure = histogram_percentile(&histogram, (rank - 0.5) / 1000);
        cr_assert(figure >= pow(rank, 4) && figure <= pow(rank, 4) * 65 / 64, "rank %d", rank);
    }
    cr_assert_eq(histogram_percentile(&histogram, 1), 1e12);
}

/* Parsing only: nothing is sent to any of these. */
Test(address, only_loopback_is_accepted)
{
    static const char *const near[] = {"127.0.0.1:1", "127.9.9.9:65535", "localhost:80",
                                       "[::1]:80"};
    static const char *const far[] = {"192.0.2.1:80",    "0.0.0.0:80", "[::]:80",
                                      "example.test:80", "127.0.0.1",  "127.0.0.1:0",
                                      "[::1]:65536"};
    struct address address;
    for (size_t i = 0; i < COUNT_OF(near); i++)
        cr_assert_null(address_parse(near[i], &address), "%s", near[i]);
    for (size_t i = 0; i < COUNT_OF(far); i++)
        cr_assert_not_null(address_parse(far[i], &address), "%s", far[i]);
}

Test(format, figures_keep_three_digits_and_a_missing_one_is_not_zero)
{
    cr_assert_str_eq(format_count(1234567).text, "1,234,567");
    cr_assert_str_eq(format_time(143).text, "143 ns");
    cr_assert_str_eq(format_time(17500).text, "17.5 us");
    cr_assert_str_eq(format_bytes(16384).text, "16.0 KiB");
    cr_assert_str_eq(format_time(NAN).text, "-");
}

Test(mqtt, a_connack_gives_its_receive_maximum_among_other_properties)
{
    static const uint8_t bytes[] = {0x20, 20,   0, 0, 17,   0x26, 0,    1, 'a', 0,    1,
                                    'b',  0x27, 0, 0, 0x21, 0,    0x21, 0, 20,  0x24, 1};
    struct mqtt_packet packet;
    struct mqtt_connack connack;
    for (size_t size = 0; size < sizeof bytes; size++)
        cr_assert_eq(mqtt_frame((struct mqtt_span){bytes, size}, &packet), 0);
    cr_assert_eq(mqtt_frame((struct mqtt_span){bytes, sizeof bytes}, &packet), sizeof bytes);
    cr_assert(mqtt_read_connack(&packet, MQTT_5, &connack));
    cr_assert_eq(connack.receive_maximum, 20);
}

/* The server sleeps for 600 ms on the first of 50 messages that are due within 100 ms. These are
 * so large that only one is in flight, so the other 49 are sent after the sleep and come back at
 * once. They waited all the same. */
Test(latency, counts_from_when_a_message_was_due)
{
    struct process *server =
        process_start_server(stage_program_path("instrument", "faulty"), WORDS("pause"), NULL);
    struct address address;
    cr_assert_null(address_parse(scratch_printf("localhost:%u", server->port), &address));
    struct load load = {SHAPE_ECHO, 1, .payload = 65536, .window = 1, .patience = 15};
    struct venue venue = venue_make(&address, &load);
    struct problem problem = {""};
    struct traffic *traffic = traffic_create(&venue, 1, &problem);
    static struct tally tally;
    cr_assert_eq(traffic_connect(traffic), 0, "%s", problem.text);
    cr_assert_eq(traffic_run(traffic, &(struct phase){.seconds = 0.1, .rate = 500}, &tally), 0);
    cr_assert_geq(tally.latency.count, 50);
    cr_assert_geq(histogram_percentile(&tally.latency, 0), 500e6);
    traffic_destroy(traffic);
    process_stop(server);
}
