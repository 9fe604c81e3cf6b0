/* Ready-made decoders. The handlers behind one read whole frames, as PIPELINE_BYTES. A frame
 * longer than `max_length` is an error as soon as that is known. */
#ifndef REACTOR_FRAMERS_H
#define REACTOR_FRAMERS_H

#include "pipeline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Netty's LineBasedFrameDecoder. A frame is a line without its "\n" or "\r\n". */
struct handler_context *line_framer_add(struct channel *channel, uint32_t max_length);

/* Netty's ProtobufVarint32FrameDecoder and its LengthFieldPrepender. On the wire each frame follows
 * its length, seven bits to a byte, lowest first, the top bit set while more follow. Each write of
 * PIPELINE_BYTES becomes one frame. */
struct handler_context *varint_framer_add(struct channel *channel, uint32_t max_length);

/* Netty's LengthFieldBasedFrameDecoder and LengthFieldPrepender. On the wire each frame follows its
 * length, which takes `width` bytes (1 to 4), highest first, and does not count itself. Each write
 * of PIPELINE_BYTES becomes one frame. A write too long for the field closes the channel. */
struct handler_context *length_framer_add(struct channel *channel, uint8_t width,
                                          uint32_t max_length);

#ifdef __cplusplus
}
#endif

#endif
