/* Asks the program's message hook about a PUBLISH, before anything else is done with it.
 *
 * If the hook answers later, the connection keeps a copy of the packet, and its later packets are
 * deferred (defer.h). So a publisher has one question open at a time, which keeps its messages in
 * order, and a slow answer holds up no other client. Owner loop only. */
#ifndef CORE_PROTOCOL_MESSAGE_HOOK_H
#define CORE_PROTOCOL_MESSAGE_HOOK_H

#include "core/client/connection.h"

/* `topic` is the packet's own, or the one that its alias stands for. NINEMQ_LATER means that the
 * hook did not answer in time. */
typedef void message_hook_done(struct connection *connection, const struct packet *packet,
                               struct span topic, enum ninemq_verdict verdict);

/* Calls `done` once, now or later, unless the connection closes first. */
void message_hook_ask(struct connection *connection, const struct packet *packet,
                      const struct message_content *content, message_hook_done *done);

#endif
