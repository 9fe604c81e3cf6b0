/* The broker under a soak, with every feature on. Only the first process calls these. */
#ifndef SOAK_BROKER_H
#define SOAK_BROKER_H

#include "soak/world.h"

/* Starts it and the far broker, and returns once the bridge between them works. */
void broker_begin(struct random *random);
void broker_end(void);

/* Lets this much time pass. It fails if the broker ends, or takes more memory than it promises. */
void broker_watch(int milliseconds);

/* Kills, restarts, pauses or reloads it, and says which. */
const char *broker_disturb(struct random *random);
void broker_crash(struct random *random);

/* Waits until what has expired is no longer counted, and its memory is back with the system. */
void broker_await_recovery(void);

/* The most anonymous memory seen since the last call. */
size_t broker_take_peak(void);

#endif
