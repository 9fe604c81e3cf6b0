/* Opens the remote link to one --bridge-address. That can take several tries: a name may have
 * several addresses, and a server that does not speak MQTT 5 is asked again in 3.1.1. Every new
 * attempt begins with a fresh lookup and with version 5, because the server may have changed. */
#ifndef BRIDGE_DIALER_H
#define BRIDGE_DIALER_H

#include "bridge/link.h"
#include "bridge/lookup.h"

/* Start from zeroed memory, and set `remote`. */
struct dialer {
    struct link *remote;
    struct timer timer;
    struct lookup *lookup; /* NULL unless a name is being looked up */
    struct lookup_result found;
    size_t current; /* among the addresses found */
    uint16_t port;
    enum mqtt_version version;
    bool is_dialing;
    bool has_spoken_5;
};

/* It ends in the link's `connected` or `lost`, which must call the two functions below. */
void dialer_start(struct dialer *dialer, const char *host_and_port);
void dialer_connected(struct dialer *dialer);

/* Returns true if there is something left to try, and it is being tried. */
bool dialer_try_again(struct dialer *dialer);

/* After the loop has ended. */
void dialer_free(struct dialer *dialer);

#endif
