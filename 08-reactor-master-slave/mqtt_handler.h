/* One MQTT client: joins its session to the pipeline and to its loop's mailbox. */
#ifndef MQTT_HANDLER_H
#define MQTT_HANDLER_H

#include "mailbox.h"
#include "protocol/session.h"
#include "reactor/pipeline.h"

/* `idle` is the channel's idle handler, which is told the keep-alive once that is known. */
void mqtt_handler_add(struct channel *channel, struct mailboxes *mailboxes,
                      struct handler_context *idle);

/* For mailboxes_new. */
extern const struct mailbox_hooks mqtt_handler_hooks;

#endif
