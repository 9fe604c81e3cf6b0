/* MQTT over WebSocket, as two handlers in front of the MQTT ones, which never learn of them:
 *
 *     at first      socket - handshake - MQTT decoder - ...
 *     upgraded      socket - frame codec - MQTT decoder - ...
 *
 * Both run on the channel's loop. On bad input they only fire an error. The MQTT handlers after
 * them close the connection, and they also enforce --connect-timeout. */
#ifndef TRANSPORT_WEBSOCKET_WEBSOCKET_H
#define TRANSPORT_WEBSOCKET_WEBSOCKET_H

#include "reactor/pipeline.h"
#include "transport/websocket/upgrade.h"

/* Call it before adding the MQTT handlers. The strings of the rules must outlive the channel. */
void websocket_add_handlers(struct channel *channel, struct origin_rules rules);

/* The handshake handler adds this one. Later handlers may write PIPELINE_BYTES and
 * PIPELINE_COMPOSITE messages through it. */
extern const struct handler websocket_frame_codec;

#endif
