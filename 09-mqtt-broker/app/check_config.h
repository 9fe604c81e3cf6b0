/* The --check-config command. It only reads, so it is safe beside a running broker. Main thread. */
#ifndef APP_CHECK_CONFIG_H
#define APP_CHECK_CONFIG_H

#include "include/ninemq.h"
#include "include/settings.h"

/* Checks the files and the folder that the settings name, and logs every error. It does so even if
 * the settings had errors of their own, so that one run shows them all. Returns true if all is
 * well. */
bool check_config(const struct settings *settings, const struct ninemq_hooks *hooks,
                  bool settings_are_valid);

#endif
