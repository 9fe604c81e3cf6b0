/* The server that this run of the suite is about. NINESTEP_RUN names it: "04", or "08-edge". */
#ifndef BLACKBOX_SUBJECT_H
#define BLACKBOX_SUBJECT_H

#include "harness/harness.h"
#include "marker/model.h"
#include "marker/provoke.h"

#include <criterion/criterion.h>

enum {
    MIB = 1024 * 1024,
};

/* The reason for which a test of another stage skips itself. */
#define SUBJECT_OTHER_STAGE "not about this stage"

/* Stands in for cr_assert, so that the marker explains every failure. */
#define expect(condition, ...) ((condition) ? (void)0 : harness_fail(__VA_ARGS__))

/* Where `make check` wants its results, or NULL under `make test`. */
const char *subject_results_folder(void);

int subject_stage(void);
const char *subject_path(void);

/* Skips the test unless the stage is from `first` to `last`. */
void subject_must_be(int first, int last);

/* Each starts it on a free port; 08 and 09 get three loops. `flags` may be NULL. */
struct process *subject_start(const char *mode, const char *const *flags,
                              const struct process_limits *limits);
struct process *subject_start_echo(void);
struct process *subject_start_mqtt(void);

/* The one way to start it that lets SIGPIPE kill it: see recorder_ignore_sigpipe. */
struct process *subject_start_unprotected(const char *mode, const char *const *flags,
                                          const struct process_limits *limits);

/* The recorder of the server that was started last. */
struct recorder *subject_recorder(void);

/* Fails unless it is still running. Under `make test` it must also exit 0 on SIGTERM, which is how
 * a sanitizer reports. Under `make check` that rule has one test, and costs no others. */
void subject_stop(struct process *server);

/* Ends a test that a faulty server can pass if the recorder injects nothing into it. Under
 * `make check`, a server that cannot be seen then gets no verdict. Under `make test` the rest of
 * the test still counts, since our builds for other machines run without the recorder. */
void subject_require_faults(void);

/* A test whose clients connect at the same time, or send and receive a lot, begins with one of
 * these. A bug that it would meet only by luck then fails it every time. */
void subject_try_bursts(void);
void subject_try_streams(void);

/* How many clients may wait to be accepted, up to `most`. */
int subject_backlog(int most);

bool subject_is_sanitized(const struct process *server);
long subject_peak_kib(const struct process *server);

/* Connects, and returns the socket once a word has come back on it. */
int echo_connect(const struct process *server);
void echo_word(int fd, const char *word);

/* Sends data[sent..length) and expects all of data to come back, reading and writing by turns. */
void echo_stream(int fd, const uint8_t *data, size_t length, size_t sent);

/* Sends without reading until the server has stopped taking input. Returns how much went. */
size_t echo_send_until_blocked(const struct process *server, int fd, const uint8_t *data,
                               size_t length);

/* Subscribes at one QoS, and expects to be granted another. */
void expect_granted(struct device *device, const char *filter, uint8_t asked, uint8_t granted);

/* Connects with an id of its own, and subscribes at QoS 0. */
struct device *mqtt_subscriber(const struct process *server, const char *filter);

/* Fails if the server's peak memory has grown by this much since subject_peak_kib gave
 * `before_kib`. */
void expect_growth_below(const struct process *server, long before_kib, long mebibytes);

#endif
