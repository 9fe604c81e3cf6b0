/* Checks for settings that are each valid alone, but unsafe or senseless together. Each function
 * logs every fault that it finds, with its cure, and returns true if there was none. Any thread. */
#ifndef APP_COMBINATIONS_H
#define APP_COMBINATIONS_H

#include "include/ninemq.h"
#include "include/settings.h"

/* Nobody on the network may get in by accident. `hooks` are those of the program, or NULL. */
bool combinations_check_access(const struct settings *settings, const struct ninemq_hooks *hooks);

/* No two listeners may want the same address and port. */
bool combinations_check_ports(const struct settings *settings);

/* A command for the running broker needs a way to reach it. */
bool combinations_check_admin(const struct settings *settings);

bool combinations_check_bridge(const struct bridge_settings *bridge);

#endif
