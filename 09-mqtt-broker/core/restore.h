/* Rebuilds the broker's state from what the data folder holds, before any client can connect. The
 * main thread leads, and each loop takes the sessions and groups that it owns. Nothing about loops
 * is stored, so their number may differ from one run to the next. */
#ifndef CORE_RESTORE_H
#define CORE_RESTORE_H

#include "core/shard/persist.h"

void restore_broker(struct broker *broker, const struct store_image *image);

#endif
