/* The pipeline handler that turns bytes into packets. It runs on the channel's loop. */
#ifndef CORE_PROTOCOL_MQTT_DECODER_H
#define CORE_PROTOCOL_MQTT_DECODER_H

#include "codec/packet.h"
#include "core/shard/worker.h"
#include "reactor/pipeline.h"

/* What it passes to the next handler: a packet that has been checked, or a fault. The first packet
 * is always a CONNECT. With a fault, only the packet's type and a CONNECT's version can
 * be trusted. */
struct decoded {
    struct pipeline_message base;
    struct fault fault;
    struct packet packet;
};

/* Any worker will do: it is asked only for the limits and the free memory. */
void mqtt_decoder_add(struct channel *channel, const struct worker *worker);

#endif
