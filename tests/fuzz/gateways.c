/* WebSocket's handshake and frames, and the PROXY header. Each input is read as all three, whole
 * and then a byte at a time, and the two readings must agree. */
#include "fuzz.h"

#include "transport/proxy/header.h"
#include "transport/websocket/frame.h"
#include "transport/websocket/upgrade.h"

static const char *answer_upgrade(struct span input, size_t step, struct text *answer)
{
    static const char *origins[] = {"http://a"};
    static const struct origin_rules rules = {.allowed = {origins, 1}};
    static struct upgrade upgrade; /* the rule may point into it */
    upgrade = (struct upgrade){0};
    size_t length = 0;
    const char *rule = NULL;
    for (size_t arrived = step; arrived <= input.length && answer->length == 0; arrived += step) {
        rule =
            upgrade_answer((struct span){input.data, arrived}, &upgrade, &rules, &length, answer);
        assert(length <= arrived);
    }
    return rule;
}

static const char *read_frames(struct span input, size_t step, struct text *payloads)
{
    static uint8_t buffer[FRAME_PIECE_SIZE];
    struct frame_reader reader = {0};
    size_t used = 0;
    for (size_t arrived = step; arrived <= input.length;) {
        struct frame_piece piece;
        const struct span rest = {input.data + used, arrived - used};
        const char *rule = frame_read(&reader, rest, buffer, &piece);
        if (rule != NULL)
            return rule;
        assert(piece.payload.length <= piece.used && piece.used <= rest.length);
        assert(piece.opcode == FRAME_BINARY || piece.payload.length <= FRAME_LONGEST_CONTROL);
        if (piece.payload.length > 0)
            text_append(payloads, piece.payload);
        used += piece.used;
        if (piece.used == 0)
            arrived += step;
    }
    return NULL;
}

static const char *read_proxy(struct span input, size_t step, struct text *peer)
{
    struct proxy_header header = {0};
    for (size_t arrived = step; arrived <= input.length && header.length == 0; arrived += step) {
        const char *rule = proxy_header_read((struct span){input.data, arrived}, &header);
        if (rule != NULL)
            return rule;
        assert(header.length <= arrived);
    }
    text_printf(peer, "%zu %s", header.length, header.peer);
    return NULL;
}

static void compare(const char *(*parse)(struct span, size_t, struct text *), struct span input)
{
    struct text whole = {0};
    struct text trickled = {0};
    const char *rule = parse(input, input.length, &whole);
    assert(parse(input, 1, &trickled) == rule);
    assert(span_equals(text_span(&whole), text_span(&trickled)));
    text_free(&whole);
    text_free(&trickled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    compare(answer_upgrade, (struct span){data, size});
    compare(read_frames, (struct span){data, size});
    compare(read_proxy, (struct span){data, size});
    return 0;
}
