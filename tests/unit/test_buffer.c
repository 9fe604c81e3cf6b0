/* The byte queue of stages 01-08. */
#include "harness/harness.h"
#include "support/buffer.h"

#include <criterion/criterion.h>
#include <string.h>

Test(buffer, holds_no_memory_once_emptied)
{
    struct buffer buffer = {0};
    buffer_append(&buffer, NULL, 0);
    cr_assert_null(buffer.memory);
    buffer_append(&buffer, "abc", 3);
    buffer_consume(&buffer, 2);
    cr_assert(buffer.length == 1 && buffer.data[0] == 'c');
    buffer_consume(&buffer, 1);
    cr_assert(buffer.length == 0 && buffer.memory == NULL);
}

Test(buffer, any_mix_of_appending_and_consuming_keeps_the_bytes_in_order)
{
    const size_t total = 1 << 20;
    const uint8_t *stream = random_bytes(1, total);
    struct random random = random_seeded(2);
    struct buffer buffer = {0};
    size_t appended = 0;
    size_t consumed = 0;
    while (appended + 500 <= total) {
        size_t count = random_below(&random, 500);
        if (random_below(&random, 2) == 0) {
            buffer_append(&buffer, stream + appended, count);
            appended += count;
        } else {
            count = count < buffer.length ? count : buffer.length;
            buffer_consume(&buffer, count);
            consumed += count;
        }
        cr_assert_eq(buffer.length, appended - consumed);
        cr_assert(buffer.length == 0 || memcmp(buffer.data, stream + consumed, buffer.length) == 0);
    }
    buffer_clear(&buffer);
}

Test(buffer, unread_bytes_are_neither_copied_again_and_again_nor_left_to_grow)
{
    const size_t unread = 10000;
    const size_t steps = 100000;
    struct buffer buffer = {0};
    buffer_append(&buffer, random_bytes(3, unread), unread);
    size_t copied = 0;
    for (size_t i = 0; i < steps; i++) {
        const uint8_t *before = buffer.data;
        buffer_append(&buffer, "x", 1);
        copied += buffer.data != before ? unread : 0;
        buffer_consume(&buffer, 1);
    }
    cr_assert_leq(copied, 2 * steps);
    cr_assert_leq(buffer.capacity, 3 * unread);
    buffer_clear(&buffer);
}
