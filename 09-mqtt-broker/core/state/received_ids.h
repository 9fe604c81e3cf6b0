/* The receiver's side of QoS 2: the packet ids of the publishes that were routed, and whose PUBREL
 * has not come yet. Another PUBLISH with such an id is a resend, and must not be routed again
 * [MQTT-4.3.3-10]. A NULL pointer is the empty set. */
#ifndef CORE_STATE_RECEIVED_IDS_H
#define CORE_STATE_RECEIVED_IDS_H

#include <stdbool.h>
#include <stdint.h>

struct received_ids;

bool received_ids_has(const struct received_ids *ids, uint16_t id);
void received_ids_add(struct received_ids **ids, uint16_t id); /* the id must be new */
bool received_ids_remove(struct received_ids **ids, uint16_t id);
void received_ids_free(struct received_ids *ids);

#endif
