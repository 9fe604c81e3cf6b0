/* The names that the bridge uses on our own broker. They are in stored data, so they
 * never change. */
#ifndef BRIDGE_NAMES_H
#define BRIDGE_NAMES_H

/* The bridge's client ids and shared groups start with this. No other client may use such names. */
#define BRIDGE_PREFIX "$bridge"

/* This and a --bridge-up filter make the name of that filter's queue. */
#define BRIDGE_QUEUE_HEAD "$share/" BRIDGE_PREFIX "/"

/* A dead letter is published below this topic. */
#define BRIDGE_DEAD_LETTERS BRIDGE_PREFIX "/rejected"

#endif
