/* Fills in the settings from their defaults, the command line and the configuration file. It keeps
 * no state between calls, and it blocks, so call it on any thread but a loop. */
#ifndef APP_SETTINGS_H
#define APP_SETTINGS_H

#include "include/ninemq.h"
#include "include/settings.h"

enum {
    SETTINGS_ANSWERED = 1, /* --help or --version has been printed, and nothing is left to do */
};

/* Returns 0 or SETTINGS_ANSWERED; or logs every error and returns -EINVAL. Free the settings in
 * each case. `hooks` are those of the program, or NULL. */
int settings_parse(struct settings *settings, int argc, char *const *argv,
                   const struct ninemq_hooks *hooks);

/* Logs a line for each setting that is valid, but probably does not do what was meant. */
void settings_log_surprises(const struct settings *settings, const struct ninemq_hooks *hooks);

void settings_free(struct settings *settings);

#endif
