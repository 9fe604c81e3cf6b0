/* Writes of every kind, their futures, the water marks, and closing. */
#include "rig/rig.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

TestSuite(output, .init = rig_start, .fini = rig_stop, .timeout = 90);

static void close_with_future(struct channel *channel)
{
    channel_close(channel, rig_future("close"));
}

static int open_flooded(void)
{
    int peer = rig_open(rig_record);
    rig_do(rig_flood);
    rig_expect("unwritable");
    return peer;
}

static void write_twice(struct channel *channel)
{
    rig_write(channel, "one", rig_future("first"));
    rig_write(channel, "", rig_future("empty"));
    rig_write(channel, "two", rig_future("second"));
    rig_note("queued:%zu", channel_queued_bytes(channel));
}

Test(output, futures_complete_in_order_after_the_call_has_returned)
{
    int peer = rig_open(rig_record);
    rig_do(write_twice);
    rig_expect("queued:6 first:ok empty:ok second:ok");
    tcp_expect_text(peer, "onetwo");
}

static int file_fd;

static void note_destroyed(struct byte_buf *buf)
{
    (void)buf;
    rig_note("destroyed");
}

/* Sends the flood's bytes as a random mix of copied, shared, composite and file writes. */
static void write_every_kind(struct channel *channel)
{
    static struct byte_buf wrapped;
    struct random random = random_seeded(7);
    byte_buf_wrap(&wrapped, (uint8_t *)rig_flood_bytes(), RIG_FLOOD, note_destroyed);
    for (size_t at = 0, length; at < RIG_FLOOD; at += length) {
        length = random_below(&random, random_below(&random, 2) == 0 ? 100 : 9000);
        length = length < RIG_FLOOD - at ? length : RIG_FLOOD - at;
        struct byte_slice shared = {wrapped.data + at, length, &wrapped};
        struct byte_slice parts[] = {{shared.data, length / 3, NULL},
                                     byte_slice_part(shared, length / 3, length - length / 3)};
        struct pipeline_message kinds[] = {
            {PIPELINE_BYTES, .bytes = shared},
            {PIPELINE_BYTES, .bytes = {shared.data, length, NULL}},
            {PIPELINE_COMPOSITE, .composite = {parts, 2}},
            {PIPELINE_FILE, .file = {file_fd, (off_t)at, length}},
        };
        channel_write(channel, &kinds[random_below(&random, 4)], NULL);
    }
    byte_buf_release(&wrapped);
    channel_close(channel, rig_future("close"));
}

Test(output, every_kind_of_write_keeps_its_place_and_shared_memory_lasts_until_sent)
{
    file_fd = open(scratch_file(""), O_RDWR);
    cr_assert_eq(write(file_fd, rig_flood_bytes(), RIG_FLOOD), RIG_FLOOD);
    int peer = rig_open(rig_record);
    rig_do(write_every_kind);
    rig_expect_silence();
    tcp_expect(peer, rig_flood_bytes(), RIG_FLOOD);
    rig_expect("destroyed close:ok inactive");
}

static void send_ten_bytes_of_the_file(struct channel *channel)
{
    struct pipeline_message region = {PIPELINE_FILE, .file = {file_fd, 0, 10}};
    channel_write(channel, &region, rig_future("file"));
}

Test(output, a_file_shorter_than_its_region_fails_the_write_and_ends_the_channel)
{
    file_fd = open(scratch_file("short"), O_RDONLY);
    int peer = rig_open(rig_record);
    rig_do(send_ten_bytes_of_the_file);
    rig_expect("file:ENODATA ended inactive");
    cr_assert_str_eq(tcp_receive_all(peer, NULL), "short");
}

static void record_paused(struct channel *channel)
{
    rig_record(channel);
    channel_pause_reading(channel);
}

Test(output, sendfile_to_a_peer_that_has_gone_raises_no_sigpipe)
{
    file_fd = open(scratch_file("0123456789"), O_RDONLY);
    struct rig_pair pair = rig_pair();
    tcp_half_close(pair.peer); /* after an end of file, a reset shows as EPIPE */
    tcp_await(pair.fd, POLLRDHUP, "the end of file");
    tcp_reset(pair.peer);
    tcp_await(pair.fd, POLLHUP, "the reset");
    rig_adopt(pair.fd, record_paused);
    rig_expect("active");
    rig_do(send_ten_bytes_of_the_file);
    rig_expect("file:EPIPE");
}

static void fill_to_the_mark(struct channel *channel)
{
    while (channel_is_writable(channel))
        rig_write(channel, "x", NULL);
    rig_note("queued:%zu", channel_queued_bytes(channel));
}

Test(output, a_channel_is_unwritable_from_just_above_64_kib)
{
    rig_adopt(rig_local_pair(1).fd, rig_record);
    rig_expect("active");
    rig_do(fill_to_the_mark);
    rig_expect("queued:65537 unwritable");
    rig_expect_silence();
}

static void check_low_mark(struct handler_context *context, enum channel_event event)
{
    if (event == CHANNEL_WRITABILITY_CHANGED && channel_is_writable(context->channel))
        rig_note(channel_queued_bytes(context->channel) <= 200000 ? "low" : "too-early");
}

static void record_with_low_mark(struct channel *channel)
{
    static const struct handler handler = {.event = check_low_mark};
    rig_record(channel);
    pipeline_add_last(channel, &handler);
}

Test(output, a_channel_is_writable_again_at_its_low_water_mark)
{
    rig_options.low_water_mark = 200000;
    rig_options.high_water_mark = 700000;
    int peer = rig_open(record_with_low_mark);
    rig_do(rig_flood);
    rig_expect("unwritable");
    tcp_expect(peer, rig_flood_bytes(), RIG_FLOOD - 150000);
    rig_expect("writable low");
}

static void write_past_the_mark(struct channel *channel)
{
    rig_write(channel, "more than ten bytes", rig_future("write"));
}

Test(output, what_the_socket_takes_does_not_count_against_the_mark)
{
    rig_options.high_water_mark = 10;
    rig_open(rig_record);
    rig_do(write_past_the_mark);
    rig_expect("write:ok");
    rig_expect_silence();
}

static uint64_t delivered;
static uint64_t written;

static void read_delivered(struct channel *channel)
{
    delivered = channel_delivered_bytes(channel);
    written = channel_written_bytes(channel);
}

Test(output, delivered_bytes_follow_the_reader)
{
    int peer = open_flooded();
    rig_await_sleep();
    rig_do(read_delivered);
    cr_assert_eq(written, RIG_FLOOD);
    cr_assert_lt(delivered, event_loop_stats(rig_loop(0)).bytes_written);
    tcp_expect(peer, rig_flood_bytes(), RIG_FLOOD);
    for (struct deadline deadline = deadline_start(); delivered != RIG_FLOOD;) {
        deadline_pause(deadline, "the last acknowledgement");
        rig_do(read_delivered);
    }
}

Test(output, a_reset_fails_the_waiting_write_and_close)
{
    int peer = open_flooded();
    rig_do(channel_pause_reading);
    tcp_reset(peer);
    rig_expect("flood:ECONNRESET writable");
    rig_do(close_with_future);
    rig_expect("close:ECONNRESET inactive");
}

static void close_twice_and_write(struct channel *channel)
{
    channel_close(channel, rig_future("close"));
    channel_close(channel, rig_future("again"));
    rig_write(channel, "late", rig_future("late"));
    rig_note("returned");
}

Test(output, a_write_after_a_close_fails_and_a_second_close_is_harmless)
{
    int peer = rig_open(rig_record);
    rig_do(close_twice_and_write);
    rig_expect("returned late:EPIPE close:ok again:ok inactive");
    tcp_expect_closed(peer);
}

static void write_and_close(struct channel *channel)
{
    struct pipeline_message reason = {PIPELINE_BYTES, .bytes = {rig_flood_bytes(), 30000, NULL}};
    channel_write(channel, &reason, NULL);
    channel_close(channel, NULL);
}

Test(output, input_around_a_close_does_not_destroy_what_the_kernel_still_holds)
{
    int peer = rig_open(record_paused);
    tcp_send_text(peer, "unread");
    rig_do(write_and_close);
    rig_expect("inactive");
    tcp_send_text(peer, "and more");
    tcp_expect(peer, rig_flood_bytes(), 30000);
    for (struct deadline deadline = deadline_start(); event_loop_stats(rig_loop(0)).channels > 0;)
        deadline_pause(deadline, "the socket to go, though its peer stays");
}

static void say_why_and_close(struct channel *channel)
{
    rig_write(channel, "why", NULL);
    channel_close(channel, NULL);
}

Test(output, a_peer_that_has_yet_to_notice_the_close_can_still_write)
{
    int peer = rig_open(rig_record);
    rig_do(say_why_and_close);
    rig_expect("inactive");
    tcp_expect_text(peer, "why");
    deadline_sleep_ms(100); /* it is busy, long after its kernel has acknowledged everything */
    tcp_send_text(peer, "answer");
    tcp_await_sent(peer);
    cr_assert(tcp_try_send(peer, "more", 4), "the first write met a reset");
    tcp_expect_closed(peer);
}

Test(output, a_close_does_not_deadlock_with_a_peer_that_writes_before_it_reads)
{
    int peer = open_flooded();
    rig_do(close_with_future);
    tcp_send(peer, scratch_allocate(16 << 20), 16 << 20);
    tcp_expect(peer, rig_flood_bytes(), RIG_FLOOD);
    rig_expect("flood:ok close:ok inactive");
}

Test(output, a_close_gives_up_on_a_peer_that_takes_nothing)
{
    rig_options.linger_ms = 50;
    open_flooded();
    rig_do(close_with_future);
    rig_expect("flood:ETIMEDOUT close:ETIMEDOUT inactive");
}

Test(output, an_abort_fails_what_is_still_queued)
{
    open_flooded();
    rig_do(channel_abort);
    rig_expect("flood:ECONNABORTED inactive");
}

static void write_and_abort(struct channel *channel)
{
    rig_write(channel, "last words", NULL);
    channel_abort(channel);
}

Test(output, an_abort_tries_once_to_send)
{
    int peer = rig_open(rig_record);
    rig_do(write_and_abort);
    cr_assert_str_eq(tcp_receive_all(peer, NULL), "last words");
}

Test(output, another_thread_can_write_before_and_after_the_close)
{
    int peer = rig_open(rig_record);
    char text[] = "on loan";
    rig_hold(rig_loop(0));
    channel_post_write(rig_handle(), rig_text(text).bytes, rig_future("open"));
    text[0] = '?';
    rig_release();
    tcp_expect_text(peer, "on loan");
    close(peer);
    rig_expect("open:ok ended inactive");

    channel_post_write(rig_handle(), rig_text(text).bytes, rig_future("closed"));
    rig_expect("closed:EPIPE");
    channel_post_write((struct channel_handle){0}, rig_text(text).bytes, rig_future("none"));
    rig_expect("none:EPIPE");
}
