/* The chain of handlers that a channel's traffic passes through: Netty's ChannelPipeline.
 *
 *     socket -> first -> ... -> last -> tail      reads, events and errors
 *     socket <- first <- ... <- last              writes
 *
 * The tail drops messages, closes on CHANNEL_INPUT_ENDED and on idleness, and logs and closes on an
 * error. Everything here runs on the channel's loop. Messages are borrowed until the
 * call returns. */
#ifndef REACTOR_PIPELINE_H
#define REACTOR_PIPELINE_H

#include "channel.h"

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum pipeline_message_kind {
    PIPELINE_BYTES,
    PIPELINE_COMPOSITE, /* outbound only */
    PIPELINE_FILE,      /* outbound only */
    PIPELINE_OBJECT,    /* a field of a struct of yours, which CONTAINER_OF finds */
};

/* Several slices that travel as one message: Netty's CompositeByteBuf. */
struct byte_composite {
    const struct byte_slice *parts;
    size_t count;
};

/* Sent with sendfile(2). Keep the descriptor open until the write's future is done. */
struct file_region {
    int fd;
    off_t offset;
    size_t length;
};

/* At the socket, small slices and those with no owner are copied, and large ones retained. */
struct pipeline_message {
    enum pipeline_message_kind kind;
    union {
        struct byte_slice bytes;
        struct byte_composite composite;
        struct file_region file;
    };
};

enum channel_event {
    CHANNEL_ACTIVE,
    CHANNEL_WRITABILITY_CHANGED, /* always sent when a channel becomes writable again */
    CHANNEL_READING_RESUMED,
    CHANNEL_READ_IDLE,
    CHANNEL_WRITE_IDLE,
    CHANNEL_INPUT_ENDED, /* end of file or a reset, after all input; once */
    CHANNEL_LEAVING,     /* cancel your timers: the channel is moving to another loop */
    CHANNEL_ARRIVED,
    CHANNEL_SHUTTING_DOWN,
    CHANNEL_INACTIVE, /* the socket is closed; once, and every handler's `removed` follows */
};

struct handler_context;

/* A handler's code, shared by all channels. A NULL callback passes the call on. */
struct handler {
    const char *name;
    size_t state_size; /* zeroed bytes that each channel gets: see handler_state */
    void (*read)(struct handler_context *context, struct pipeline_message *message);
    void (*event)(struct handler_context *context, enum channel_event event);
    void (*error)(struct handler_context *context, const char *cause);
    void (*write)(struct handler_context *context, struct pipeline_message *message,
                  struct future *future);
    /* Netty's outbound close: once, last handler first, while writes are still accepted. */
    void (*closing)(struct handler_context *context);
    /* The last call; release the state's memory. */
    void (*removed)(struct handler_context *context);
};

/* A handler's place in one pipeline. The state follows it in the same allocation. */
struct handler_context {
    struct handler_context *previous;
    struct handler_context *next;
    const struct handler *handler;
    struct channel *channel;
    bool removed; /* calls skip it until it is freed, at the end of the turn */
};

static inline void *handler_state(struct handler_context *context)
{
    return context + 1;
}

struct handler_context *pipeline_add_last(struct channel *channel, const struct handler *handler);
struct handler_context *pipeline_add_before(struct handler_context *next,
                                            const struct handler *handler);
struct handler_context *pipeline_find(const struct channel *channel, const struct handler *handler);
struct handler_context *pipeline_last(const struct channel *channel); /* NULL if there is none */

/* Safe inside the handler's own callback: the context lasts, and can pass calls on, until that
 * callback has returned. */
void pipeline_remove(struct handler_context *context);

/* Pass a call to the next handler towards the tail. */
void handler_fire_read(struct handler_context *context, struct pipeline_message *message);
void handler_fire_event(struct handler_context *context, enum channel_event event);
void handler_fire_error(struct handler_context *context, const char *cause);

/* Pass a write to the next handler towards the socket. It is flushed at the end of the turn. */
void handler_write(struct handler_context *context, struct pipeline_message *message,
                   struct future *future);
void handler_write_bytes(struct handler_context *context, const void *data, size_t length);

/* A write that starts at the last handler. */
void channel_write(struct channel *channel, struct pipeline_message *message,
                   struct future *future);

#ifdef __cplusplus
}
#endif

#endif
