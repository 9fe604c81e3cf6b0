/* Helps somebody who has given us lines from a mosquitto.conf. We do not read those lines, but the
 * error message says what to write instead. Any thread. */
#ifndef APP_MOSQUITTO_KEYS_H
#define APP_MOSQUITTO_KEYS_H

#include "base/text.h"

/* Appends the advice for the line "KEY VALUE". False if we know of no such line of mosquitto's. */
bool mosquitto_keys_advise(struct text *advice, struct span key, struct span value);

#endif
