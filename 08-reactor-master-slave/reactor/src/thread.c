/* Threads and the signals that they leave to the main thread. */
#include "../thread.h"

#include "../log.h"
#include "../stop_signal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

void reactor_require(int error, const char *call)
{
    if (error == 0)
        return;
    reactor_log("%s: %s", call, strerror(error));
    reactor_log_flush();
    abort();
}

int reactor_thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);

    /* A thread inherits its mask, which leaves no moment in which a signal could reach it. */
    sigset_t callers;
    reactor_require(pthread_sigmask(SIG_SETMASK, &blocked, &callers), "pthread_sigmask");
    int error = pthread_create(thread, NULL, run, context);
    reactor_require(pthread_sigmask(SIG_SETMASK, &callers, NULL), "pthread_sigmask");
    return -error;
}

void reactor_thread_join(pthread_t thread)
{
    reactor_require(pthread_join(thread, NULL), "pthread_join");
}

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

void stop_signal_block(void)
{
    sigset_t signals = stop_signals();
    sigaddset(&signals, SIGPIPE);
    reactor_require(pthread_sigmask(SIG_BLOCK, &signals, NULL), "pthread_sigmask");
}

void stop_signal_wait(void)
{
    sigset_t signals = stop_signals();
    int received;
    reactor_require(sigwait(&signals, &received), "sigwait");
    reactor_log_prepare_exit();
}
