#include "core/state/message.h"

#include "base/account.h"
#include "base/wall_clock.h"
#include "reactor/memory.h"

static void destroy(struct byte_buf *buf)
{
    account_free(CONTAINER_OF(buf, struct message, buf));
}

/* One allocation: the struct, then its three spans. */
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
    atomic_init(&copy->committed, false);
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

uint64_t message_lifetime_ms(const struct properties *properties)
{
    if (!properties_have(properties, PROPERTY_MESSAGE_EXPIRY))
        return 0;
    /* An interval of 0 still reaches those who can take it at once. */
    return properties->message_expiry > 0 ? (uint64_t)properties->message_expiry * MS_PER_SECOND
                                          : 1;
}

bool message_has_expired(const struct message *message)
{
    return message->expires_at != 0 && wall_clock_ms() > message->expires_at;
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
