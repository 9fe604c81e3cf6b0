/* Children and scratch files. `lock` guards both lists against the thread that waits for signals.
 * See process.h. */
#include "run/process.h"

#include "base/base.h"
#include "harness/child.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STOP_PATIENCE (10 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t children[4]; /* a server and a profiler, at most */
static char scratch[PATH_MAX];
static sigset_t ending_signals;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void scratch_remove(void)
{
    if (scratch[0] != '\0' && nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS) != 0)
        fprintf(stderr, "ninebench: cannot remove %s: %s\n", scratch, strerror(errno));
    scratch[0] = '\0';
}

static int kill_group(pid_t leader)
{
    kill(-leader, SIGKILL); /* fails only if the whole group is gone already */
    return child_reap(leader);
}

/* Keeps the lock, so that nothing new starts while ninebench ends. */
static void clear_up(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        if (children[i] != 0)
            kill_group(children[i]);
    }
    scratch_remove();
}

static void *await_signal(void *context)
{
    int signal_number = SIGTERM;
    sigwait(&ending_signals, &signal_number);
    clear_up();
    signal(signal_number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &ending_signals, NULL);
    raise(signal_number);
    return context;
}

void process_init(void)
{
    sigemptyset(&ending_signals);
    sigaddset(&ending_signals, SIGINT);
    sigaddset(&ending_signals, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&ending_signals, SIGHUP);
    pthread_t thread;
    if (pthread_sigmask(SIG_BLOCK, &ending_signals, NULL) != 0 || atexit(clear_up) != 0 ||
        pthread_create(&thread, NULL, await_signal, NULL) != 0 || pthread_detach(thread) != 0)
        fatal("cannot start the thread that waits for signals");
}

/* With the lock held. */
static void replace_child(pid_t old, pid_t new)
{
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        if (children[i] == old) {
            children[i] = new;
            return;
        }
    }
}

/* Runs in the child. */
static bool prepare_child(const void *cpus)
{
    return setpgid(0, 0) == 0 && sched_setaffinity(0, sizeof(cpu_set_t), cpus) == 0;
}

void process_start(struct process *process, const char *command, const cpu_set_t *cpus)
{
    /* With exec, the child that we measure is the server and not a shell that waits for it. */
    char *script;
    process->log_fd = memfd_create("log", MFD_CLOEXEC);
    if (process->log_fd < 0 || fcntl(process->log_fd, F_SETFL, O_APPEND) < 0 ||
        asprintf(&script, "exec %s", command) < 0)
        fatal("cannot make a server's log: %s", strerror(errno));

    const struct child_setup setup = {.words = (const char *[]){"/bin/sh", "-c", script, NULL},
                                      .output_fd = process->log_fd,
                                      .log_fd = process->log_fd,
                                      .prepare = prepare_child,
                                      .context = cpus};
    pthread_mutex_lock(&lock);
    process->pid = child_start(&setup);
    if (process->pid > 0) {
        setpgid(process->pid, 0); /* both sides ask, so the group exists whichever runs first */
        replace_child(0, process->pid);
    }
    pthread_mutex_unlock(&lock);
    free(script);
    if (process->pid < 0)
        fatal("cannot start a process: %s", strerror(errno));
}

bool process_has_ended(const struct process *process)
{
    return child_has_ended(process->pid);
}

int process_stop(struct process *process, int signal_number)
{
    int64_t deadline = clock_now() + STOP_PATIENCE;
    if (kill(process->pid, signal_number) == 0) {
        while (!process_has_ended(process) && clock_now() < deadline)
            clock_sleep(MILLISECOND);
    }
    pthread_mutex_lock(&lock);
    int status = kill_group(process->pid);
    replace_child(process->pid, 0);
    pthread_mutex_unlock(&lock);
    close(process->log_fd);
    *process = (struct process){0};
    return status;
}

FILE *process_open_log(const struct process *process)
{
    char path[64];
    text_set(path, sizeof path, "/proc/self/fd/%d", process->log_fd);
    FILE *log = fopen(path, "re");
    if (log == NULL)
        fatal("cannot read a server's log: %s", strerror(errno));
    return log;
}

void process_last_words(const struct process *process, char *text, size_t size)
{
    FILE *log = process_open_log(process);
    char line[256];
    text[0] = '\0';
    while (fgets(line, sizeof line, log) != NULL) {
        if (line[0] != '\n' && strstr(line, "listening on ") != line)
            text_set(text, size, "%.*s", (int)strcspn(line, "\n"), line);
    }
    fclose(log);
    for (char *letter = text; *letter != '\0'; letter++) {
        if (*letter < ' ' || *letter > '~')
            *letter = '?'; /* a server's words must not steer the terminal */
    }
}

void shell_append_quoted(char *command, size_t size, const char *word)
{
    text_append(command, size, "'");
    for (; *word != '\0'; word++)
        text_append(command, size, *word == '\'' ? "'\\'%c" : "%c", *word);
    text_append(command, size, "'");
}

const char *scratch_create(const char *parent)
{
    if (parent == NULL)
        parent = getenv("TMPDIR");
    if (parent == NULL)
        parent = "/tmp";
    pthread_mutex_lock(&lock);
    scratch_remove();
    text_set(scratch, sizeof scratch, "%s/ninebench-XXXXXX", parent);
    if (mkdtemp(scratch) == NULL)
        scratch[0] = '\0';
    pthread_mutex_unlock(&lock);
    if (scratch[0] == '\0')
        fatal("cannot make a folder in %s: %s", parent, strerror(errno));
    return scratch;
}
