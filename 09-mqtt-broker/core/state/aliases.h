/* One connection's topic aliases, in one direction (MQTT 5.0, section 3.3.2.3.4). An alias is a
 * small number that stands for a topic, so that later packets can leave the topic out. A NULL
 * pointer is the empty table. */
#ifndef CORE_STATE_ALIASES_H
#define CORE_STATE_ALIASES_H

#include "base/span.h"

enum {
    ALIASES_FROM_CLIENT = 64,
    ALIASES_TO_CLIENT = 16,
    ALIASES_LONGEST_TO_CLIENT = 256,
};

struct aliases {
    uint16_t highest;
    size_t bytes;         /* of all the topics */
    struct span topics[]; /* alias 1 is at index 0 */
};

void aliases_set(struct aliases **aliases, uint16_t alias, struct span topic);
struct span aliases_topic(const struct aliases *aliases, uint16_t alias); /* empty if not set */
uint16_t aliases_find(const struct aliases *aliases, struct span topic);  /* 0 if it has none */
uint16_t aliases_highest(const struct aliases *aliases);
void aliases_free(struct aliases *aliases);

#endif
