/* The handler that answers the HTTP request to upgrade to WebSocket, and then replaces itself with
 * the frame codec. Runs on the channel's loop. */
#include "transport/websocket/websocket.h"

#include "reactor/decoder.h"
#include "transport/websocket/upgrade.h"

#include <assert.h>

struct handshake {
    struct decoder decoder;
    struct origin_rules rules;
    struct upgrade upgrade;
};
static_assert(offsetof(struct handshake, decoder) == 0, "broker_add_handlers requires this");

static size_t decode(struct handler_context *context, const struct byte_slice *input)
{
    struct handshake *handshake = handler_state(context);
    struct text answer = {0};
    size_t length;
    const char *rule = upgrade_answer((struct span){input->data, input->length},
                                      &handshake->upgrade, &handshake->rules, &length, &answer);
    if (answer.length == 0)
        return 0;
    handler_write_bytes(context, answer.data, answer.length);
    text_free(&answer);
    if (rule != NULL) {
        handler_fire_error(context, rule);
        return 0;
    }
    pipeline_add_before(context->next, &websocket_frame_codec);
    pipeline_remove(context);
    return length;
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    struct handshake *handshake = handler_state(context);
    decoder_read(&handshake->decoder, context, message->bytes, decode);
}

static void on_event(struct handler_context *context, enum channel_event event)
{
    struct handshake *handshake = handler_state(context);
    decoder_event(&handshake->decoder, context, event, decode);
}

static void on_removed(struct handler_context *context)
{
    struct handshake *handshake = handler_state(context);
    decoder_release(&handshake->decoder);
}

static const struct handler handshake_handler = {
    .name = "websocket handshake",
    .state_size = sizeof(struct handshake),
    .read = on_read,
    .event = on_event,
    .removed = on_removed,
};

void websocket_add_handlers(struct channel *channel, struct origin_rules rules)
{
    struct handshake *handshake = handler_state(pipeline_add_last(channel, &handshake_handler));
    handshake->rules = rules;
}
