/* Stage 01's model: read and write in a detached thread for each client, or with `fork`
 * a process. */
#include "specimen.h"

#include <pthread.h>
#include <sys/syscall.h>

static ssize_t take(int fd, char *bytes, size_t size)
{
    ssize_t count;
    do
        count = has("raw") ? syscall(SYS_read, fd, bytes, size) : read(fd, bytes, size);
    while (count < 0 && errno == EINTR && !has("eintr"));
    return count;
}

static bool give(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        const ssize_t count = write(fd, bytes, size);
        if (count < 0 && errno != EINTR)
            return false;
        bytes += count > 0 ? count : 0;
        size -= count > 0 ? (size_t)count : 0;
    }
    return true;
}

static void *serve(void *context)
{
    const int fd = *(int *)context;
    free(context);
    char bytes[4096];
    for (ssize_t count; (count = take(fd, bytes, sizeof bytes)) > 0;) {
        if (has("crash"))
            raise(SIGSEGV);
        if (!give(fd, bytes, (size_t)count))
            break;
    }
    if (has("fork") || !has("descriptor-leak"))
        close(fd);
    return NULL;
}

static void start_serving(int listener, int fd)
{
    int *context = allocate(sizeof *context);
    *context = fd;
    pthread_t thread;
    if (has("iterative")) {
        serve(context);
    } else if (!has("fork")) {
        if (pthread_create(&thread, NULL, serve, context) != 0)
            abort();
        pthread_detach(thread);
    } else if (or_die(fork(), "fork") == 0) {
        close(listener);
        serve(context);
        _exit(EXIT_SUCCESS);
    } else {
        free(context);
        if (!has("descriptor-leak"))
            close(fd);
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    if (!has("sigpipe"))
        signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    const int listener = start_listening(argv);
    for (;;) {
        const int fd = accept(listener, NULL, NULL);
        if (fd >= 0) {
            start_serving(listener, fd);
        } else if (errno == EMFILE) {
            complain_once();
            if (!has("emfile-spin"))
                usleep(50000);
        } else if (has("accept-eintr")) {
            or_die(fd, "accept");
        }
    }
}
