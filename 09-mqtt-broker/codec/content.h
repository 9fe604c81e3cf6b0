/* A message's content, without the details of the packet that carried it. The core, the store and
 * the bridge all pass messages in this form. The spans point into somebody else's memory. */
#ifndef CODEC_CONTENT_H
#define CODEC_CONTENT_H

#include "base/span.h"

struct message_content {
    struct span topic;
    struct span properties; /* the MQTT 5 properties that subscribers get too, as on the wire */
    struct span payload;
    uint64_t expires_at; /* in milliseconds since 1970; 0 means never */
    uint8_t qos;
    bool retain;
};

#endif
