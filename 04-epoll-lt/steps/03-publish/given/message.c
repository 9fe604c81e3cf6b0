/* A copy is one block of memory: the struct, and then the payload. */
#include "message.h"

#include "memory.h"

#include <string.h>

struct message *message_copy(const struct message *message)
{
    struct message *copy = allocate(sizeof *copy + message->length);
    *copy = *message;
    copy->payload = memcpy(copy + 1, message->payload, message->length);
    copy->next = NULL;
    return copy;
}
