/* The framers, and through them the decoder's handling of input cut anywhere. */
#include "rig/rig.h"

#include "reactor/framers.h"

#include <criterion/criterion.h>

TestSuite(framers, .init = rig_start, .fini = rig_stop, .timeout = 90);

enum {
    MAX_FRAME = 20000,
};

static struct handler_context *entrance;
static struct wire stream;

static void echo_frame(struct handler_context *context, struct pipeline_message *frame)
{
    handler_write(context, frame, NULL);
}

static void note_error(struct handler_context *context, const char *cause)
{
    rig_note("%s", cause);
    channel_close(context->channel, NULL);
}

static void varint_echo(struct channel *channel)
{
    static const struct handler passive = {0};
    static const struct handler echo = {.read = echo_frame, .error = note_error};
    entrance = pipeline_add_last(channel, &passive);
    varint_framer_add(channel, MAX_FRAME);
    pipeline_add_last(channel, &echo);
    rig_note("active");
}

/* Straight into the pipeline, since TCP would join the pieces again. */
static void feed_in_random_pieces(struct channel *channel)
{
    (void)channel;
    struct random random = random_seeded(11);
    while (wire_left(&stream) > 0) {
        size_t length = random_between(&random, 1, random_below(&random, 50) == 0 ? 30000 : 3);
        length = length < wire_left(&stream) ? length : wire_left(&stream);
        struct pipeline_message piece = {PIPELINE_BYTES,
                                         .bytes = {wire_take_bytes(&stream, length), length, NULL}};
        handler_fire_read(entrance, &piece);
    }
}

Test(framers, varint_frames_come_back_the_same_however_the_input_is_cut)
{
    static const size_t lengths[] = {0, 1, 2, 127, 128, 129, 300, 16383, 16384, MAX_FRAME};
    struct random random = random_seeded(10);
    for (int i = 0; i < 200; i++) {
        size_t length = lengths[random_below(&random, sizeof lengths / sizeof *lengths)];
        wire_put_varint(&stream, length);
        wire_put_bytes(&stream, random_bytes(random_next(&random), length), length);
    }
    int peer = rig_open(varint_echo);
    rig_do(feed_in_random_pieces);
    tcp_expect(peer, stream.bytes, stream.length);
}

Test(framers, a_varint_frame_over_the_limit_is_refused_by_its_prefix)
{
    wire_put_varint(&stream, MAX_FRAME + 1);
    tcp_send(rig_open(varint_echo), stream.bytes, stream.length);
    rig_expect("a frame is longer than the limit");
}

Test(framers, an_endless_varint_is_refused)
{
    tcp_send_text(rig_open(varint_echo), "\x80\x80\x80\x80\x80");
    rig_expect("a frame's length must fit in five bytes");
}

static uint8_t width;

static void length_echo(struct channel *channel)
{
    static const struct handler passive = {0};
    static const struct handler echo = {.read = echo_frame, .error = note_error};
    entrance = pipeline_add_last(channel, &passive);
    length_framer_add(channel, width, MAX_FRAME);
    pipeline_add_last(channel, &echo);
    rig_note("active");
}

Test(framers, length_frames_of_every_width_come_back_the_same_however_the_input_is_cut)
{
    static const size_t lengths[] = {0, 1, 255, 256, 257, MAX_FRAME, 2};
    for (width = 1; width <= 4; width++) {
        stream = (struct wire){0};
        for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
            const size_t length = width == 1 ? lengths[i] % 256 : lengths[i];
            const uint8_t field[] = {0, 0, (uint8_t)(length >> 8), (uint8_t)length};
            wire_put_bytes(&stream, field + 4 - width, width);
            wire_put_bytes(&stream, rig_flood_bytes(), length);
        }
        int peer = rig_open(length_echo);
        rig_do(feed_in_random_pieces);
        tcp_expect(peer, stream.bytes, stream.length);
    }
}

Test(framers, a_length_frame_over_the_limit_is_refused_by_its_prefix)
{
    width = 4;
    tcp_send_text(rig_open(length_echo), "\xff\xff\xff\xff");
    rig_expect("a frame is longer than the limit");
}

static void write_256_bytes(struct channel *channel)
{
    struct pipeline_message frame = {PIPELINE_BYTES, .bytes = {rig_flood_bytes(), 256, NULL}};
    channel_write(channel, &frame, NULL);
}

Test(framers, a_write_too_long_for_the_length_field_closes_and_sends_nothing)
{
    width = 1;
    int peer = rig_open(length_echo);
    rig_do(write_256_bytes);
    tcp_expect_closed(peer);
}

static void short_lines(struct channel *channel)
{
    static const struct handler errors = {.error = note_error};
    line_framer_add(channel, 4);
    rig_record(channel);
    pipeline_add_last(channel, &errors);
}

Test(framers, a_line_ends_with_either_newline_and_may_be_as_long_as_the_limit)
{
    int peer = rig_open(short_lines);
    tcp_send_text(peer, "a\n\nfour\r");
    rig_expect("read:a read:");
    tcp_send_text(peer, "\nb\r\n");
    rig_expect("read:four read:b");
}

Test(framers, a_line_over_the_limit_is_refused_before_its_end)
{
    tcp_send_text(rig_open(short_lines), "fives");
    rig_expect("a line is longer than the limit");
}
