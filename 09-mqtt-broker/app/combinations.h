/* Settings that are each valid, but unsafe or senseless together. No state, no system calls. */
#ifndef APP_COMBINATIONS_H
#define APP_COMBINATIONS_H

#include "app/settings.h"

/* NULL, or a sentence with the cause and the cure. */
const char *combinations_check(const struct settings *settings);

#endif
