#include "transport/proxy/proxy.h"

#include "reactor/decoder.h"
#include "transport/proxy/header.h"

static size_t decode(struct handler_context *context, const struct byte_slice *input)
{
    struct proxy_header header;
    const char *rule = proxy_header_read((struct span){input->data, input->length}, &header);
    if (rule != NULL) {
        handler_fire_error(context, rule);
        return 0;
    }
    if (header.peer[0] != '\0')
        channel_set_peer(context->channel, header.peer);
    if (header.length > 0)
        pipeline_remove(context);
    return header.length;
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    decoder_read(handler_state(context), context, message->bytes, decode);
}

static void on_event(struct handler_context *context, enum channel_event event)
{
    decoder_event(handler_state(context), context, event, decode);
}

static void on_removed(struct handler_context *context)
{
    decoder_release(handler_state(context));
}

static const struct handler proxy_handler = {
    .name = "proxy",
    .state_size = sizeof(struct decoder),
    .read = on_read,
    .event = on_event,
    .removed = on_removed,
};

void proxy_add_handler(struct channel *channel)
{
    pipeline_add_last(channel, &proxy_handler);
}
