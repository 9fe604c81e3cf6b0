/* The QoS state machine's two halves, without sockets: core/state/outbox.h and
 * core/state/received_ids.h. */
#include "core/state/outbox.h"
#include "core/state/received_ids.h"
#include "fixture.h"

/* A message's `serial` tells the test which one it is. */
static void push(struct outbox *outbox, uint64_t serial, uint8_t qos)
{
    struct message view = {.topic = span_of("t"), .serial = serial, .qos = qos};
    queue_push(&outbox->queue, &view, (struct delivery_options){.qos = qos});
    message_end_view(&view);
}

/* Writes the next delivery, and returns its packet id, or 0 if none may be written. */
static uint16_t write_next(struct outbox *outbox, uint32_t window)
{
    if (!outbox_peek(outbox, window))
        return 0;
    outbox_advance(outbox);
    return packet_id_of(outbox->next - 1);
}

static bool acknowledge(struct outbox *outbox, enum packet_type answer, uint16_t id)
{
    uint64_t number;
    if (!outbox_find(outbox, answer, id, &number))
        return false;
    if (answer == PACKET_PUBREC)
        queue_at(&outbox->queue, number)->received = true;
    else
        outbox_remove(outbox, number);
    return true;
}

Test(outbox, only_the_proper_answer_to_a_written_message_counts)
{
    struct outbox outbox = {0};
    push(&outbox, 0, 1);
    push(&outbox, 1, 2);
    cr_assert_not(acknowledge(&outbox, PACKET_PUBACK, packet_id_of(0)));
    uint16_t one = write_next(&outbox, 2);
    uint16_t two = write_next(&outbox, 2);

    cr_assert_not(acknowledge(&outbox, PACKET_PUBREC, one));
    cr_assert_not(acknowledge(&outbox, PACKET_PUBACK, two));
    cr_assert_not(acknowledge(&outbox, PACKET_PUBCOMP, two));
    cr_assert(acknowledge(&outbox, PACKET_PUBREC, two));
    cr_assert(acknowledge(&outbox, PACKET_PUBCOMP, two));
    cr_assert_not(acknowledge(&outbox, PACKET_PUBCOMP, two));
    cr_assert(acknowledge(&outbox, PACKET_PUBACK, one));
    cr_assert(outbox.in_flight == 0 && outbox.queue.slots == NULL);
}

Test(outbox, an_id_in_use_is_never_given_out_again)
{
    struct outbox outbox = {0};
    push(&outbox, 0, 1);
    uint16_t held = write_next(&outbox, 2);
    for (size_t i = 1; i < UINT16_MAX; i++) {
        push(&outbox, i, 1);
        uint16_t id = write_next(&outbox, 2);
        if (id == 0 || id == held || !acknowledge(&outbox, PACKET_PUBACK, id))
            harness_fail("message %zu got id %u", i, id);
    }
    push(&outbox, UINT16_MAX, 1);
    cr_assert_eq(write_next(&outbox, 2), 0);
    cr_assert(acknowledge(&outbox, PACKET_PUBACK, held));
    cr_assert_eq(write_next(&outbox, 2), held);
    queue_clear(&outbox.queue);
}

enum {
    REFERENCE_LIMIT = 3000,
};

/* The outbox as a plain array, of which the first `written` are with the current connection. */
struct reference {
    struct {
        uint64_t serial;
        uint16_t id; /* 0 until it is first written */
    } entries[REFERENCE_LIMIT];
    size_t count, written;
    uint32_t window;
};

static void write_both(struct outbox *outbox, struct reference *reference)
{
    const struct delivery *delivery = outbox_peek(outbox, reference->window);
    size_t next = reference->written;
    if ((delivery != NULL) != (next < reference->count && next < reference->window))
        harness_fail("with %zu written and a window of %u, the peek is wrong", next,
                     reference->window);
    if (!delivery)
        return;
    uint16_t earlier_id = reference->entries[next].id;
    if (delivery->message->serial != reference->entries[next].serial ||
        delivery->sent != (earlier_id != 0))
        harness_fail("message %ju is out of turn", (uintmax_t)delivery->message->serial);
    reference->entries[reference->written++].id = write_next(outbox, reference->window);
    if (earlier_id && earlier_id != reference->entries[next].id)
        harness_fail("a resent message changed its id");
}

/* A client may answer what an earlier connection gave it, before that is resent. */
static void acknowledge_both(struct outbox *outbox, struct reference *reference, size_t index)
{
    if (index >= reference->count || reference->entries[index].id == 0)
        return;
    if (!acknowledge(outbox, PACKET_PUBACK, reference->entries[index].id))
        harness_fail("id %u was not found", reference->entries[index].id);
    reference->written -= index < reference->written;
    memmove(&reference->entries[index], &reference->entries[index + 1],
            (--reference->count - index) * sizeof reference->entries[0]);
}

/* Phases of filling and draining take the ring through every size, and the ids around twice. */
Test(outbox, behaves_like_an_array_under_random_writes_answers_and_reconnects)
{
    struct random random = random_seeded(1);
    struct outbox outbox = {0};
    struct reference *reference = scratch_allocate(sizeof *reference);
    reference->window = 20;
    for (uint64_t serial = 0, step = 0; serial < 2 * UINT16_MAX + 100; step++) {
        if (random_below(&random, 10) < (step / 10000 % 2 ? 2 : 9) &&
            reference->count < REFERENCE_LIMIT) {
            reference->entries[reference->count].id = 0;
            reference->entries[reference->count++].serial = serial;
            push(&outbox, serial++, 1);
        }
        write_both(&outbox, reference);
        if (random_below(&random, 10) < 7)
            acknowledge_both(&outbox, reference, random_below(&random, 4));
        if (random_below(&random, 500) == 0) {
            outbox_rewind(&outbox);
            reference->written = 0;
            reference->window = (uint32_t)random_between(&random, 1, 40);
        }
    }
    queue_clear(&outbox.queue);
    cr_assert_eq(queue_bytes(&outbox.queue), 0);
}

Test(received_ids, the_ids_awaiting_release_behave_like_a_set)
{
    enum {
        IDS = 300,
        SPREAD = UINT16_MAX / IDS
    };
    struct random random = random_seeded(1);
    struct received_ids *ids = NULL;
    bool held[IDS] = {0};
    for (size_t step = 0; step < 20000; step++) {
        size_t i = random_below(&random, step < 1000 ? 2 : IDS);
        uint16_t id = (uint16_t)(UINT16_MAX - i * SPREAD);
        if (received_ids_has(ids, id) != held[i] || received_ids_remove(&ids, id) != held[i])
            harness_fail("step %zu: id %u is misplaced", step, id);
        if (!held[i])
            received_ids_add(&ids, id);
        held[i] = !held[i];
    }
    received_ids_free(ids);
}
