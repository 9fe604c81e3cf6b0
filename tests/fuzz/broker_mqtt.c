/* The broker's MQTT decoder, in every version, and its topic grammar. */
#include "fuzz.h"

#include "base/text_file.h"
#include "codec/decode.h"
#include "codec/properties.h"
#include "codec/topic.h"
#include "reactor/memory.h"

#include <stdlib.h>

static void assert_inside(struct span part, struct span whole)
{
    assert(part.length == 0 ||
           (part.data >= whole.data && part.data + part.length <= whole.data + whole.length));
}

static void check_message(const struct publish *message, struct span bytes)
{
    assert_inside(message->topic, bytes);
    assert_inside(message->payload, bytes);
    assert(message->qos <= 2);
    assert(message->topic.length == 0 || topic_check_name(message->topic) == NULL);
    uint8_t *copy = reactor_alloc(message->properties.raw.length + 1);
    assert(properties_copy_travelling(&message->properties, copy).length <=
           message->properties.raw.length);
    free(copy);
}

static void check_filters(struct packet *packet)
{
    uint8_t options = 0;
    for (size_t left = packet->list.count; left > 0; left--) {
        uint8_t *wanted = packet->type == PACKET_SUBSCRIBE ? &options : NULL;
        assert_inside(decode_next_filter(&packet->list, wanted), packet->bytes);
        assert((options & SUBSCRIBE_QOS) <= 2);
    }
    assert(packet->list.filters.length == 0);
}

static void try_packet(struct span bytes, enum mqtt_version version)
{
    struct packet packet;
    if (decode_packet(bytes, version, &packet).rule != NULL)
        return;
    if (packet.type == PACKET_PUBLISH)
        check_message(&packet.publish, bytes);
    if (packet.type == PACKET_SUBSCRIBE || packet.type == PACKET_UNSUBSCRIBE)
        check_filters(&packet);
    if (packet.type == PACKET_CONNECT) {
        assert_inside(packet.connect.client_id, bytes);
        assert_inside(packet.connect.user, bytes);
        assert_inside(packet.connect.password, bytes);
        if (packet.connect.has_will)
            check_message(&packet.connect.will, bytes);
    }
}

/* The input is "FILTER\nNAME". */
static void try_topics(struct span name)
{
    const struct span filter = text_next_field(&name, '\n');
    if (topic_check_name(name) != NULL)
        return;
    assert(topic_check_filter(name) == NULL && topic_matches(name, name));
    assert(topic_matches(span_of("#"), name) != topic_is_reserved(name));
    if (topic_check_filter(filter) == NULL && topic_check_name(filter) == NULL)
        assert(topic_matches(filter, name) == span_equals(filter, name));
    else if (topic_check_filter(filter) == NULL && topic_matches(filter, name))
        assert(topic_is_reserved(filter) == topic_is_reserved(name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum mqtt_version versions[] = {MQTT_UNKNOWN, MQTT_3_1, MQTT_3_1_1, MQTT_5};
    const struct span input = {data, size};
    try_topics(input);

    size_t length;
    if (decode_length(input, &length).rule != NULL || length == 0 || length > size)
        return 0;
    /* In memory of its own, so that ASan sees a read of even one byte past the packet. */
    uint8_t *bytes = memcpy(reactor_alloc(length), data, length);
    for (size_t i = 0; i < sizeof versions / sizeof versions[0]; i++)
        try_packet((struct span){bytes, length}, versions[i]);
    free(bytes);
    return 0;
}
