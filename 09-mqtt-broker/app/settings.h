/* Fills in the settings from the command line and the configuration file. Main thread. */
#ifndef APP_SETTINGS_H
#define APP_SETTINGS_H

#include "include/settings.h"

/* Reads the command line and the --config file that it names. Exits with 0 after --help, --version
 * and --add-user, and with 2 after one line that names what is wrong. */
void settings_read(struct settings *settings, int argc, char **argv);

/* The reading alone: logs that line and returns -EINVAL. Free the settings either way. */
int settings_parse(struct settings *settings, int argc, char **argv);

void settings_free(struct settings *settings);

#endif
