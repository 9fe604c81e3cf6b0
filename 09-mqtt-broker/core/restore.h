/* Rebuilds the broker's state from the store's image, before any client can connect. The main
 * thread has each loop take what has its home there, so the number of loops may differ from run to
 * run. */
#ifndef CORE_RESTORE_H
#define CORE_RESTORE_H

#include "core/shard/broker.h"

void restore_broker(struct broker *broker, const struct store_image *image);

#endif
