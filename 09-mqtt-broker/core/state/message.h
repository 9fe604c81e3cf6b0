/* An application message. It starts as a view, on the stack, of the bytes just read. Only when it
 * has to wait, or cross to another loop, is it copied to the heap: once, for all who keep it. The
 * copy is reference-counted, and any thread may read it. */
#ifndef CORE_STATE_MESSAGE_H
#define CORE_STATE_MESSAGE_H

#include "codec/packet.h"
#include "reactor/byte_buf.h"
#include "store/store.h"

enum {
    MESSAGE_ORIGIN_SHIFT = 48,
    MESSAGE_ORIGIN_DISK = 0xffff,
};

struct message {
    struct byte_buf buf;  /* of a heap copy: its count, which channels use too */
    struct message *kept; /* the heap copy, once there is one; in that copy, itself */
    struct span topic;
    struct span properties;
    struct span payload;
    uint64_t expires_at; /* wall clock; 0: never */
    uint64_t serial;     /* the index of the worker that routed it, then that worker's count */
    uint8_t qos;
    bool retain;
    bool is_expendable;    /* a will or an event: nobody was promised it, or could be refused it */
    atomic_bool committed; /* every loop has admitted it, and its record is in the log */
};

/* Field by field, the spans too: clearing the whole struct, or copying at one go a span that was
 * just written in halves, shows up in the profile. */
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

/* The heap copy, with a reference for the caller. */
struct message *message_keep(struct message *message);

static inline void message_release(struct message *message)
{
    byte_buf_release(&message->buf);
}

static inline void message_end_view(struct message *view)
{
    if (view->kept != NULL)
        message_release(view->kept);
}

/* What it counts for in every limit. */
static inline size_t message_size(const struct message *message)
{
    return sizeof *message + message->topic.length + message->properties.length +
           message->payload.length;
}

static inline size_t message_origin(const struct message *message)
{
    return message->serial >> MESSAGE_ORIGIN_SHIFT;
}

/* What the Message Expiry Interval asks for; 0 if there is none. */
uint64_t message_lifetime_ms(const struct properties *properties);

bool message_has_expired(const struct message *message);

struct message_content message_content_of(const struct message *message);

/* A heap message with one reference. */
struct message *message_new(struct message_content content);

#endif
