/* The base for handlers that cut a byte stream into frames: Netty's ByteToMessageDecoder.
 *
 * Whole frames are decoded where they lie, in the loop's read buffer. Only an unfinished frame, or
 * what follows a pause, is copied, so an idle decoder holds no memory. Keep a struct decoder in
 * your handler's state and call these from its callbacks. */
#ifndef REACTOR_DECODER_H
#define REACTOR_DECODER_H

#include "pipeline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct decoder {
    struct byte_buf *held;
    uint32_t start;
    uint32_t end;
};

/* Decodes one frame from the front of `input`, fires it, and returns its length; or returns 0 to
 * wait for more. On bad input, fire an error and return 0. The function must bound its frames. It
 * is called for as long as the channel is reading. If it removes its own handler, the rest of the
 * input goes to the next one. */
typedef size_t decode_function(struct handler_context *context, const struct byte_slice *input);

void decoder_read(struct decoder *decoder, struct handler_context *context, struct byte_slice input,
                  decode_function *decode);

/* Goes on decoding when reading resumes, and passes every event on. */
void decoder_event(struct decoder *decoder, struct handler_context *context,
                   enum channel_event event, decode_function *decode);

void decoder_release(struct decoder *decoder);

#ifdef __cplusplus
}
#endif

#endif
