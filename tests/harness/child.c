/* fork, exec and wait. See child.h. */
#include "harness/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_EXECUTE = 127
};

/* If the parent ended before the request was made, no signal will come; getppid shows that. */
static bool die_with_parent(pid_t parent)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

static bool redirect(const struct child_setup *setup)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
           dup2(setup->output_fd, STDOUT_FILENO) >= 0 && dup2(setup->log_fd, STDERR_FILENO) >= 0;
}

/* An ignored or blocked signal is inherited, and would hide a server that forgot SIGPIPE. */
static bool restore_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    return sigprocmask(SIG_SETMASK, &none, NULL) == 0 && signal(SIGPIPE, SIG_DFL) != SIG_ERR &&
           signal(SIGINT, SIG_DFL) != SIG_ERR && signal(SIGTERM, SIG_DFL) != SIG_ERR;
}

pid_t child_start(const struct child_setup *setup)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child != 0)
        return child;
    if (die_with_parent(parent) && redirect(setup) && restore_signals() &&
        setup->prepare(setup->context))
        execvp(setup->words[0], (char *const *)setup->words);
    perror(setup->words[0]);
    _exit(CANNOT_EXECUTE);
}

bool child_has_ended(pid_t child)
{
    siginfo_t change = {0};
    return waitid(P_PID, (id_t)child, &change, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           change.si_pid != 0;
}

int child_reap(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

bool child_find_listener(FILE *output, size_t index, char address[CHILD_ADDRESS_SIZE])
{
    static const char prefix[] = "listening on ";
    char line[CHILD_ADDRESS_SIZE];
    while (fgets(line, sizeof line, output)) {
        if (strncmp(line, prefix, strlen(prefix)) != 0 || !strchr(line, '\n') || index-- > 0)
            continue;
        const char *start = line + strlen(prefix);
        snprintf(address, CHILD_ADDRESS_SIZE, "%.*s", (int)strcspn(start, " \n"), start);
        return true;
    }
    return false;
}
