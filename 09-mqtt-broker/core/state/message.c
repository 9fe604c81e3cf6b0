#include "core/state/message.h"

#include "base/account.h"
#include "base/time_units.h"
#include "reactor/memory.h"

static void destroy(struct byte_buf *buf)
{
    account_free(CONTAINER_OF(buf, struct message, buf));
}

/* One allocation holds the struct, and behind it the bytes of its three spans. */
static struct message *copy_to_heap(const struct message *view)
{
    const size_t size = message_size(view);
    struct message *copy = account_alloc(size);
    uint8_t *bytes = (uint8_t *)(copy + 1);
    byte_buf_wrap(&copy->buf, bytes, size - sizeof *copy, destroy);
    copy->kept = copy;
    copy->topic = span_copy(&bytes, view->topic);
    copy->properties = span_copy(&bytes, view->properties);
    copy->payload = span_copy(&bytes, view->payload);
    copy->expires_at = view->expires_at;
    copy->serial = view->serial;
    copy->qos = view->qos;
    copy->retain = view->retain;
    copy->is_expendable = view->is_expendable;
    atomic_init(&copy->committed_at, 0);
    copy->stored_at = 0;
    return copy;
}

struct message *message_keep(struct message *message)
{
    if (message->kept == NULL)
        message->kept = copy_to_heap(message);
    byte_buf_retain(&message->kept->buf);
    return message->kept;
}

struct message *message_new(struct message_content content)
{
    struct message view;
    message_begin_view(&view, &content);
    return copy_to_heap(&view);
}

struct message *message_restore(struct message_content content, uint64_t index)
{
    struct message view;
    message_begin_view(&view, &content);
    view.serial = (uint64_t)MESSAGE_ORIGIN_DISK << MESSAGE_ORIGIN_SHIFT | index;
    return copy_to_heap(&view);
}

void message_pack(const struct message *message, struct packed_message *packed)
{
    uint8_t *bytes = packed->bytes;
    packed->expires_at = message->expires_at;
    packed->serial = message->serial;
    packed->is_expendable = message->is_expendable;
    packed->topic_length = (uint16_t)span_copy(&bytes, message->topic).length;
    packed->properties_length = (uint16_t)span_copy(&bytes, message->properties).length;
    packed->payload_length = (uint16_t)span_copy(&bytes, message->payload).length;
}

void message_unpack(const struct packed_message *packed, struct message *view)
{
    const uint8_t *properties = packed->bytes + packed->topic_length;
    const struct message_content content = {
        .topic = {packed->bytes, packed->topic_length},
        .properties = {properties, packed->properties_length},
        .payload = {properties + packed->properties_length, packed->payload_length},
        .expires_at = packed->expires_at,
    };
    message_begin_view(view, &content);
    view->serial = packed->serial;
    view->is_expendable = packed->is_expendable;
}

uint64_t message_lifetime_ms(const struct properties *properties)
{
    if (!properties_have(properties, PROPERTY_MESSAGE_EXPIRY))
        return 0;
    /* An interval of 0 becomes 1 ms, so that the message still reaches whoever is ready for it. */
    return properties->message_expiry > 0 ? (uint64_t)properties->message_expiry * MS_PER_SECOND
                                          : 1;
}

struct message_content message_content_of(const struct message *message)
{
    return (struct message_content){
        .topic = message->topic,
        .properties = message->properties,
        .payload = message->payload,
        .expires_at = message->expires_at,
        .qos = message->qos,
        .retain = message->retain,
    };
}
