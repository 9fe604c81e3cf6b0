/* Runs a server under the recorder, and explains a failed check of it. `make check` and the checks
 * of `make learn` both use it.
 *
 *     marker_begin("echo/a_word_comes_back", "04-epoll-lt/README.md", "build/check/a_word");
 *     struct recorder *server = marker_start(path, WORDS("--mode", "echo"), NULL);
 *     ...any helper of the harness...
 *
 * From then on, every harness_fail also gives the diagnosis if there is one, what the clients did,
 * the server's last calls, the lesson, and the path of a replay.
 *
 * Plain C on the harness: it needs no Criterion. Only the test's own thread calls these. */
#ifndef MARKER_MARKER_H
#define MARKER_MARKER_H

#include "recorder/recorder.h"

/* A failure's message begins with this if the recorder could not see the server's calls. */
#define MARKER_NO_VERDICT "No verdict: "

/* Names the check. `lesson` is the page that a failure links to. With no `replay_folder`, a failure
 * leaves no replay. */
void marker_begin(const char *title, const char *lesson, const char *replay_folder);

/* Makes waits give up after `milliseconds` if the server is asleep, spinning or dead. A server that
 * is only short of CPU still gets the harness's whole patience, so load changes no verdict. */
void marker_give_up_after(int milliseconds);

/* Starts a server with `--port 0` and these flags, and waits until it listens. A failure is then
 * about this server. marker_watch says the same of one that was started with recorder_start. */
struct recorder *marker_start(const char *path, const char *const *flags,
                              const struct process_limits *limits);
void marker_watch(struct recorder *server);

/* Waits until none of the server's threads wants a CPU. Returns false if it spins instead. */
bool marker_await_asleep(const struct recorder *server);

/* recorder_pause once the server has finished what it was doing. process_resume ends it. */
void marker_pause(struct recorder *server);

/* Fails the check with this diagnosis, which the check itself has proved. */
_Noreturn void marker_accuse(const char *name, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Names the call that the next accusation is about. The replay opens there. */
void marker_point_at(const struct call *call);

/* For an experiment with a control: the same thing has just worked, and one condition now changes.
 * If the check fails and the recording proves no other bug, this is the diagnosis. A NULL name
 * withdraws the suspicion. */
void marker_suspect(const char *name, const char *text);

/* Whether the recorder has seen the server read and write a connection; and the same as a demand,
 * which fails with MARKER_NO_VERDICT. Call them after a round trip. */
bool marker_can_see(const struct recorder *server);
void marker_require_sight(const struct recorder *server);

#endif
