#include "app/process.h"

#include "app/instance.h"
#include "reactor/log.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static pthread_mutex_t serving_lock = PTHREAD_MUTEX_INITIALIZER;

static sigset_t awaited_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

static bool raise_descriptor_limit(void)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) < 0)
        return false;
    descriptors.rlim_cur = descriptors.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &descriptors) == 0;
}

static bool is_prepared;

bool process_is_prepared(void)
{
    return is_prepared;
}

int ninemq_prepare_process(void)
{
    is_prepared = true;
    const sigset_t signals = awaited_signals();
    /* SIGPIPE and SIGXFSZ would kill us. Ignored, each becomes a failed write, which we handle. */
    if (raise_descriptor_limit() && signal(SIGPIPE, SIG_IGN) != SIG_ERR &&
        signal(SIGXFSZ, SIG_IGN) != SIG_ERR && sigprocmask(SIG_BLOCK, &signals, NULL) == 0)
        return EXIT_SUCCESS;
    reactor_log("cannot prepare the process: %m");
    return EXIT_FAILURE;
}

void process_allow_interrupts(void)
{
    const sigset_t signals = awaited_signals();
    if (is_prepared)
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void process_stop_serving(struct ninemq *broker)
{
    pthread_mutex_lock(&serving_lock);
    broker->has_failed = true;
    if (broker->is_serving) /* the signal is blocked there, so it only ends the sigwait */
        pthread_kill(broker->serving_thread, SIGINT);
    pthread_mutex_unlock(&serving_lock);
}

/* Returns false if the broker has failed already. */
static bool set_serving(struct ninemq *broker, bool is_serving)
{
    pthread_mutex_lock(&serving_lock);
    broker->is_serving = is_serving;
    broker->serving_thread = pthread_self();
    const bool has_failed = broker->has_failed;
    pthread_mutex_unlock(&serving_lock);
    return !has_failed;
}

static void wait_for_stop_signal(struct ninemq *broker)
{
    const sigset_t signals = awaited_signals();
    for (int number; sigwait(&signals, &number) == 0 && number != SIGINT && number != SIGTERM;) {
        if (number == SIGHUP)
            ninemq_reload(broker);
        else if (number == SIGUSR1) /* it makes mosquitto save its data */
            reactor_log_at(
                REACTOR_LOG_INFO,
                "SIGUSR1 does nothing: with --data-dir, each change is saved as it happens");
        else /* it makes mosquitto print its subscriptions */
            reactor_log_at(
                REACTOR_LOG_INFO,
                "SIGUSR2 does nothing: the dashboard (--http-port) shows the subscriptions");
    }
}

void ninemq_serve(struct ninemq *broker)
{
    for (size_t i = 0; ninemq_listener(broker, i) != NULL; i++)
        printf("listening on %s\n", ninemq_listener(broker, i));
    if (fflush(stdout) != 0)
        reactor_log("cannot write to stdout: %m");
    if (set_serving(broker, true))
        wait_for_stop_signal(broker);
    set_serving(broker, false);
    reactor_log_prepare_exit();
}
