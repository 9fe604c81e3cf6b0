/* Starts and watches the student's program. One runs at a time, and guests connect to that one. */
#ifndef LEARN_SERVER_H
#define LEARN_SERVER_H

#include "marker/marker.h"

/* Starts it under the recorder with these flags, which may be NULL, and waits until it listens. */
struct recorder *server_start(const char *const *flags);
struct recorder *server_start_limited(const char *const *flags, struct process_limits limits);

/* With --mode mqtt, and with --data-dir unless the folder is NULL. */
struct recorder *server_start_broker(const char *folder);

/* Starts it with `--port PORT` alone. The first does not wait for it to listen. */
struct recorder *server_launch(uint16_t port);
struct recorder *server_start_on(uint16_t port);

/* Starts the build that has ThreadSanitizer, which ends the program at its first data race. */
struct process *server_start_for_races(const char *const *flags);

uint16_t server_port(void);

/* NULL while it runs under ThreadSanitizer. */
struct recorder *server_recorder(void);

/* Between these two it is frozen, so that one wait finds all that the guests have
 * done meanwhile. */
void server_pause(void);
void server_resume(void);

/* Waits until it has nothing left to do. Fails if it spins instead. */
void server_await_asleep(void);

/* Waits for `count` lines on its stderr that hold this text. */
void server_expect_log(const char *text, size_t count);

/* Ends it with SIGKILL. */
void server_crash(void);

/* Sends this signal, and returns the status with which it ends. */
int server_stop(int signal_number);

/* For runner.c. Fails if it has ended unasked, as it does when a sanitizer finds a fault. */
void server_finish(void);

#endif
