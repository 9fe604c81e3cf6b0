/* The pipeline handler that turns packets into bytes, in the client's version and within the limits
 * that its CONNECT gave. It runs on the channel's loop. */
#ifndef CORE_CLIENT_MQTT_ENCODER_H
#define CORE_CLIENT_MQTT_ENCODER_H

#include "codec/encode.h"
#include "core/state/queue.h"
#include "reactor/pipeline.h"

void mqtt_encoder_add(struct channel *channel);

/* Before the first write. `properties` are the CONNECT's, or NULL if they could not be read. */
void mqtt_encoder_configure(struct channel *channel, enum mqtt_version version,
                            const struct properties *properties);

/* Both write from `context` towards the socket, and return false if nothing was sent because the
 * packet is larger than the client takes [MQTT-3.1.2-24]. */
bool mqtt_write_control(struct handler_context *context, const struct control_packet *packet);
bool mqtt_write_publish(struct handler_context *context, struct message *message,
                        struct delivery_options options, uint16_t id, bool dup);

#endif
