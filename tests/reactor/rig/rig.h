/* What the reactor's tests share: two loops, one channel under test, and a journal.
 *
 * Callbacks run on a loop, where an assertion cannot fail a test. So they write words into the
 * journal, and the test's own thread reads those as a story: "active read:hi ended inactive". */
#ifndef REACTOR_RIG_H
#define REACTOR_RIG_H

#include "harness/harness.h"
#include "reactor/bootstrap.h"
#include "reactor/memory.h"

/* The run's trigger, and its name for --trigger. */
enum event_loop_trigger rig_trigger(void);
const char *rig_trigger_name(void);

/* A suite's .init and .fini. A test may shut down earlier, with a deadline of its own. */
void rig_start(void);
void rig_stop(void);
void rig_shut_down(uint64_t deadline_ms);

struct event_loop_group *rig_group(void);
struct event_loop *rig_loop(size_t index);

/* Keeps a loop inside a task, so that all that happens meanwhile meets it in one turn. */
void rig_hold(struct event_loop *loop);
void rig_release(void);

/* Waits until no loop takes any more turns. A loop that spins never gets there. */
void rig_await_sleep(void);

/* A connected pair with small buffers: the test's end, and the end for the library. */
struct rig_pair {
    int peer;
    int fd;
};

struct rig_pair rig_pair(void);

/* The same as a Unix socket, where no acknowledgement changes the buffers behind a test's back. The
 * test's end can send `room` bytes at once. */
struct rig_pair rig_local_pair(int room);

/* Used for the channel under test. A test may change it before it makes that channel. */
extern struct channel_options rig_options;

/* Gives `fd` to loop 0 as the channel under test; `build` adds its handlers. */
void rig_adopt(int fd, void (*build)(struct channel *channel));

/* rig_pair and rig_adopt, reading "active" from the journal. Returns the peer's end. */
int rig_open(void (*build)(struct channel *channel));

/* Runs `action` on the channel under test, on its loop, and waits for it. */
void rig_do(void (*action)(struct channel *channel));
struct channel_handle rig_handle(void);

/* Any thread. Adds a word to the journal. */
void rig_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "EPIPE" for -EPIPE, and so on for the errors that these tests expect. */
const char *rig_error_name(int result);

/* Fails unless these words, parted by spaces, come next in the journal. */
void rig_expect(const char *words);

/* Waits for the loops to sleep, and fails if the journal has more to say. */
void rig_expect_silence(void);

/* Notes each read and event, and passes it on. */
extern const struct handler rig_recorder;
void rig_record(struct channel *channel);
void rig_record_lines(struct channel *channel); /* behind a line framer */

/* A future that notes "NAME:ok", or the error as in "NAME:EPIPE". */
struct future *rig_future(const char *name);

struct pipeline_message rig_text(const char *text);
void rig_write(struct channel *channel, const char *text, struct future *future);
bool rig_is(const struct pipeline_message *message, const char *text);

/* Writes more than the kernel's buffers can hold: rig_flood_bytes(), RIG_FLOOD of them. */
enum {
    RIG_FLOOD = 1 << 20,
};

void rig_flood(struct channel *channel);
const uint8_t *rig_flood_bytes(void);

/* From now on this process's stderr goes to a file, whose path is returned. */
const char *rig_capture_log(void);

#endif
