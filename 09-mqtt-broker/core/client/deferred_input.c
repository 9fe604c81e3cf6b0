#include "core/client/deferred_input.h"

#include "base/account.h"
#include "reactor/memory.h"

void deferred_input_init(struct deferred_input *input)
{
    list_init(&input->packets);
    input->bytes = 0;
}

void deferred_input_push(struct deferred_input *input, struct span packet)
{
    struct deferred_packet *copy = account_alloc(sizeof *copy + packet.length);
    uint8_t *bytes = copy->bytes;
    copy->length = span_copy(&bytes, packet).length;
    list_append(&input->packets, &copy->link);
    input->bytes += sizeof *copy + copy->length;
}

struct deferred_packet *deferred_input_pop(struct deferred_input *input)
{
    struct deferred_packet *oldest =
        CONTAINER_OF(list_pop(&input->packets), struct deferred_packet, link);
    input->bytes -= sizeof *oldest + oldest->length;
    return oldest;
}

void deferred_input_clear(struct deferred_input *input)
{
    while (!deferred_input_is_empty(input))
        account_free(deferred_input_pop(input));
}
