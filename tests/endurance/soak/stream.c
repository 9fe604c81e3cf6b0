#include "soak/stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_PAYLOAD = 2000,
    CLOCK_SLACK_MS = 10, /* a restart carries a due time over in whole milliseconds */
};

static _Noreturn void fail(const struct stream *stream, size_t number, const char *problem)
{
    harness_fail("message %zu on %s %s", number, stream->topic, problem);
}

/* The number, and then filling whose length and letter follow from it. */
static const char *payload_of(size_t number)
{
    static char payload[LONGEST_PAYLOAD + 32];
    const size_t filling = number % 16 == 0 ? number * 7919 % LONGEST_PAYLOAD : number % 50;
    const size_t start = (size_t)snprintf(payload, sizeof payload, "%zu ", number);
    memset(payload + start, 'a' + (int)(number % 26), filling);
    payload[start + filling] = '\0';
    return payload;
}

void stream_begin(struct stream *stream)
{
    stream->topic = scratch_printf("%s/%u/%s", stream->root, world->round, stream->name);
    stream->entries = scratch_allocate(STREAM_LENGTH * sizeof *stream->entries);
}

static void publish(const struct stream *stream, struct peer *publisher, size_t number)
{
    const char *topic = stream->topic;
    if (stream->delay_ms > 0)
        topic = scratch_printf("$delayed/%.3f/%s", stream->delay_ms / 1000.0, topic);
    peer_send_publish(publisher, (struct wire_message){.topic = topic,
                                                       .payload = payload_of(number),
                                                       .qos = stream->qos,
                                                       .retain = stream->is_retained,
                                                       .dup = stream->entries[number].was_resent,
                                                       .id = (uint16_t)(number + 1)});
}

void stream_send(struct stream *stream, struct peer *publisher)
{
    stream->entries[stream->count].first_sent_at = deadline_now_ms();
    publish(stream, publisher, stream->count++);
}

void stream_resend(struct stream *stream, struct peer *publisher)
{
    for (size_t number = stream->first_open; number < stream->count; number++) {
        struct entry *entry = &stream->entries[number];
        if (entry->fate == FATE_RELEASED) {
            peer_send_ack(publisher, WIRE_PUBREL, (uint16_t)(number + 1), 0);
        } else if (entry->fate == FATE_SENT) {
            entry->was_resent = true;
            publish(stream, publisher, number);
        }
    }
}

static void check_refusal(const struct stream *stream, size_t number)
{
    const struct entry *entry = &stream->entries[number];
    if (entry->fate == FATE_REFUSED && !entry->was_resent &&
        entry->arrivals[0] + entry->arrivals[1] > 0)
        fail(stream, number, "was refused, and yet delivered");
}

void stream_answered(struct stream *stream, struct peer *publisher, const struct received *answer)
{
    const size_t number = answer->id - 1U;
    if (number >= stream->count || stream->entries[number].fate > FATE_RELEASED)
        fail(stream, number, "got an answer that it was not waiting for");
    struct entry *entry = &stream->entries[number];
    if (answer->type != WIRE_PUBCOMP && answer->code >= WIRE_FIRST_FAILURE_CODE) {
        if (answer->code != QUOTA_EXCEEDED || !world->may_fill_memory)
            fail(stream, number, "was refused for no good reason");
        entry->fate = FATE_REFUSED;
        check_refusal(stream, number);
    } else if (answer->type == WIRE_PUBREC) {
        entry->fate = FATE_RELEASED;
        peer_send_ack(publisher, WIRE_PUBREL, answer->id, 0);
    } else {
        entry->fate = FATE_ACCEPTED;
    }
    while (stream->first_open < stream->count &&
           stream->entries[stream->first_open].fate > FATE_RELEASED)
        stream->first_open++;
}

static size_t number_of(const struct stream *stream, const struct received *message)
{
    const size_t number = strtoul(message->payload, NULL, 10);
    if (number >= stream->count || strcmp(message->payload, payload_of(number)) != 0)
        fail(stream, number, "is not what was sent");
    return number;
}

void stream_arrived(struct stream *stream, size_t audience, const struct received *message)
{
    const size_t number = number_of(stream, message);
    struct entry *entry = &stream->entries[number];
    if (entry->arrivals[audience]++ > 0) {
        if (stream->qos == 2)
            fail(stream, number, "came twice at QoS 2");
        return;
    }
    world->delivered++;
    check_refusal(stream, number);
    if (deadline_now_ms() + CLOCK_SLACK_MS < entry->first_sent_at + stream->delay_ms)
        fail(stream, number, "came before it was due");
    if (!stream->is_ordered || entry->was_resent)
        return;
    if (number < stream->newest_seen[audience])
        fail(stream, number, "came after a later one");
    stream->newest_seen[audience] = number;
}

const char *stream_debt(const struct stream *stream)
{
    if (stream->first_open < stream->count)
        return scratch_printf("an answer to message %zu on %s", stream->first_open, stream->topic);
    for (size_t number = 0; number < stream->count; number++) {
        const struct entry *entry = &stream->entries[number];
        for (size_t audience = 0; audience < stream->audiences; audience++) {
            if (entry->fate == FATE_ACCEPTED && entry->arrivals[audience] == 0)
                return scratch_printf("acknowledged message %zu on %s", number, stream->topic);
        }
    }
    return NULL;
}

void stream_check_retained(const struct stream *stream, const struct received *message)
{
    const size_t first_newer = message != NULL ? number_of(stream, message) + 1 : 0;
    for (size_t number = first_newer; number < stream->count; number++) {
        if (stream->entries[number].fate == FATE_ACCEPTED)
            fail(stream, number, "was acknowledged, but is newer than what is retained");
    }
}
