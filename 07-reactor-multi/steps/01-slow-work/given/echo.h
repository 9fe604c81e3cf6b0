/* The echo service. You write this function in echo.c. */
#ifndef ECHO_H
#define ECHO_H

#include "client.h"

/* Takes the bytes of one read, and sees that they are sent back. */
void echo_receive(struct client *client, const uint8_t *bytes, size_t length);

#endif
