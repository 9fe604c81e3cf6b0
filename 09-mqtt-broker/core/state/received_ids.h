/* The receiver's side of QoS 2: ids of publishes that were routed and await their PUBREL. A PUBLISH
 * with such an id is a repeat, and is not routed again [MQTT-4.3.3-10]. NULL is the empty set. */
#ifndef CORE_STATE_RECEIVED_IDS_H
#define CORE_STATE_RECEIVED_IDS_H

#include <stdbool.h>
#include <stdint.h>

struct inbound_ids;

bool inbound_has(const struct inbound_ids *ids, uint16_t id);
void inbound_add(struct inbound_ids **ids, uint16_t id); /* one that it does not have */
bool inbound_remove(struct inbound_ids **ids, uint16_t id);
void inbound_free(struct inbound_ids *ids);

#endif
