/* An application message: a topic, a payload and their properties.
 *
 * A message starts as a view: a struct on the stack whose spans point into the bytes just read.
 * Most QoS 0 messages are written to their subscribers straight from the view. A message that has
 * to wait is copied to the heap, and so is one that crosses to another loop, unless it can be
 * packed. Everybody who keeps the message shares that copy by counting references. Any thread may
 * read it. */
#ifndef CORE_STATE_MESSAGE_H
#define CORE_STATE_MESSAGE_H

#include "codec/content.h"
#include "codec/packet.h"
#include "reactor/byte_buf.h"

/* A message's serial names it. The top 16 bits are its origin, which is the index of the loop that
 * routed it first, and the rest counts that loop's messages. */
enum {
    MESSAGE_ORIGIN_SHIFT = 48,
    MESSAGE_ORIGIN_DISK = 0xffff, /* it was restored from the data folder */
};

enum {
    MESSAGE_LARGEST_PACKED = 1024,
};

struct message {
    /* Written by message.c. */
    struct byte_buf buf;  /* a heap copy's count of references, which channels share too */
    struct message *kept; /* the heap copy, once there is one; the copy points to itself */
    struct span topic;
    struct span properties;
    struct span payload;
    uint64_t expires_at; /* in milliseconds since 1970; 0 means never */
    uint8_t qos;
    bool retain;

    /* Written by route.c. A message from the data folder is made with its serial. */
    bool is_expendable; /* a will or a $SYS event: a full shared group drops it */
    uint64_t serial;

    /* Written by commit.c. It is 0 until every loop has queued the message and its record is in the
     * store's log. Then it is that record's position. */
    _Atomic uint64_t committed_at;

    /* Written by persist.c. It hands this to the store, which notes where its log has the bytes. */
    uint64_t stored_at;
};

/* It assigns field by field because this runs for every publish. Clearing the whole struct first,
 * or copying a span whole just after its halves were stored, is measurably slower. */
static inline void message_begin_view(struct message *view, const struct message_content *content)
{
    view->kept = NULL;
    view->topic = (struct span){content->topic.data, content->topic.length};
    view->properties = (struct span){content->properties.data, content->properties.length};
    view->payload = (struct span){content->payload.data, content->payload.length};
    view->expires_at = content->expires_at;
    view->serial = 0;
    view->qos = content->qos;
    view->retain = content->retain;
    view->is_expendable = false;
}

/* Returns the heap copy, which it makes if there is none yet, with a reference for the caller. */
struct message *message_keep(struct message *message);

static inline void message_release(struct message *message)
{
    byte_buf_release(&message->buf);
}

/* Gives up the view's own reference to its heap copy. */
static inline void message_end_view(struct message *view)
{
    if (view->kept != NULL)
        message_release(view->kept);
}

/* The number of bytes that the message counts for, in every limit. */
static inline size_t message_size(const struct message *message)
{
    return sizeof *message + message->topic.length + message->properties.length +
           message->payload.length;
}

static inline size_t message_origin(const struct message *message)
{
    return (size_t)(message->serial >> MESSAGE_ORIGIN_SHIFT);
}

/* A small QoS 0 message that is not retained, in a form that can be copied to another loop as plain
 * bytes. That is cheaper than a heap copy, which one thread would allocate and another free. */
struct packed_message {
    uint64_t expires_at;
    uint64_t serial;
    uint16_t topic_length;
    uint16_t properties_length;
    uint16_t payload_length;
    bool is_expendable;
    uint8_t bytes[];
};

static inline bool message_can_be_packed(const struct message *message)
{
    return message->qos == 0 && !message->retain && message_size(message) <= MESSAGE_LARGEST_PACKED;
}

/* The second makes a view of the packed bytes, which must be ended with message_end_view. */
void message_pack(const struct message *message, struct packed_message *packed);
void message_unpack(const struct packed_message *packed, struct message *view);

/* The lifetime that a Message Expiry Interval asks for, or 0 if the properties have none. */
uint64_t message_lifetime_ms(const struct properties *properties);

struct message_content message_content_of(const struct message *message);

/* Each makes a heap message with one reference. The second is for the data folder's messages, and
 * `index` must differ for each. */
struct message *message_new(struct message_content content);
struct message *message_restore(struct message_content content, uint64_t index);

#endif
