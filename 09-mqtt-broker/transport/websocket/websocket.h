/* MQTT over WebSocket, as two handlers in front of the MQTT ones, which never learn of them:
 *
 *     at first      socket - handshake - MQTT decoder - ...
 *     upgraded      socket - frame codec - MQTT decoder - ...
 *
 * Both run on the channel's loop. They fire an error on bad input, and leave the closing, and the
 * limit on time, to the handlers behind them. */
#ifndef TRANSPORT_WEBSOCKET_WEBSOCKET_H
#define TRANSPORT_WEBSOCKET_WEBSOCKET_H

#include "include/settings.h"
#include "reactor/pipeline.h"

/* Call it before adding the MQTT handlers. The settings must outlive the channel. */
void websocket_add_handlers(struct channel *channel, const struct settings *settings);

/* Takes PIPELINE_BYTES and PIPELINE_COMPOSITE outbound. The handshake adds it. */
extern const struct handler websocket_frame_codec;

#endif
