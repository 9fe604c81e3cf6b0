/* A guest's side of MQTT 3.1.1. Each function that waits fails if any other packet comes first.
 *
 * From stage 08 on, only one publisher's messages are sure to arrive in order. So to show that a
 * message never comes, a check has the same publisher send another, and expects that one. */
#ifndef LEARN_PACKETS_H
#define LEARN_PACKETS_H

#include "learn/check/guest.h"

/* MESSAGE("hall/lamp", "on"), or MESSAGE("hall/lamp", "on", .qos = 1). */
#define MESSAGE(name, ...) ((struct wire_message){.topic = (name), .payload = __VA_ARGS__})

/* Connects, sends CONNECT, and expects to be accepted. The guest is named for its client id. */
struct guest mqtt_join(const char *id);
struct guest mqtt_join_with(struct wire_connect connect, bool session_present);

/* The same, with Clean Session 0. */
struct guest mqtt_join_kept(const char *id, bool session_present);

/* Expects to be granted the QoS that it asks for. */
void mqtt_subscribe(struct guest guest, const char *filter, uint8_t qos);
void mqtt_unsubscribe(struct guest guest, const char *filter);

/* Sends a PUBLISH. At QoS 1 it waits for the PUBACK. */
void mqtt_publish(struct guest guest, struct wire_message message);

/* Returns the packet id, which may be any but 0 unless `message` has one. The second function is
 * for after a restart, when DUP may be either 0 or 1. */
uint16_t mqtt_expect(struct guest guest, struct wire_message message);
uint16_t mqtt_expect_stored(struct guest guest, struct wire_message message);

void mqtt_acknowledge(struct guest guest, uint16_t id);
void mqtt_ping(struct guest guest);

/* Sends DISCONNECT, and waits for the server to close. */
void mqtt_disconnect(struct guest guest);

/* A payload of this many bytes. */
const char *mqtt_filler(size_t length);

#endif
