/* Starting and joining threads, for the library and for the programs on it. Any thread. */
#ifndef REACTOR_THREAD_H
#define REACTOR_THREAD_H

#include <pthread.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The thread has every signal blocked but those that report its own faults. That leaves SIGINT to
 * the main thread, and disarms the SIGPIPE of sendfile(2), which has no MSG_NOSIGNAL.
 * Returns 0 or a negative errno. */
int reactor_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

void reactor_thread_join(pthread_t thread);

/* For a call that only a bug can make fail: logs `error`, unless it is 0, and aborts. */
void reactor_require(int error, const char *call);

#ifdef __cplusplus
}
#endif

#endif
