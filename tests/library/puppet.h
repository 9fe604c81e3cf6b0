/* Drives programs/puppet.c, whose opening comment lists the orders that it takes. */
#ifndef LIBRARY_PUPPET_H
#define LIBRARY_PUPPET_H

#include "harness/harness.h"
#include "harness/peer.h"

#include <criterion/criterion.h>

enum {
    BAD_CREDENTIALS = 0x86,
    NOT_AUTHORIZED = 0x87,
    SERVER_BUSY = 0x89,
    TAKEN_OVER = 0x8e,
    ADMINISTRATIVE_ACTION = 0x98,
};

/* The puppet of this test, and a client of it that has subscribed to hook/# at QoS 0. */
extern struct process *puppet;
extern struct peer *watcher;

/* `flags` may be NULL. */
void puppet_start(const char *const *flags);

/* An anonymous MQTT 5 client. */
struct peer *puppet_client(const char *id);

/* An anonymous MQTT 3.1.1 client whose session is kept. */
struct peer *puppet_lasting_client(const char *id);

/* Sends an MQTT 5 CONNECT whose password is this order, and does not wait for the CONNACK. */
struct peer *puppet_begin_login(const char *id, const char *order);

/* Waits until the puppet holds ticket `number`, and has it answered. */
void puppet_answer(int number, const char *verdict);

/* Publishes to do/VERB, and expects the call to complete with this errno, or with 0. */
void puppet_call(const char *verb, const char *text, int error);

/* From each log line that has `start`: what follows it, up to and with the next semicolon. */
const char *puppet_story(const char *start);

#endif
