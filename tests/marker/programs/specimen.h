/* What the specimens share. They are small servers in styles unlike the course's, on which the
 * marker is tried. Each is sound unless the variable SPECIMEN names a bug to plant in it; the same
 * variable chooses among a program's styles, as in SPECIMEN='edge short-write'. Do not copy them:
 * they leave out what the tests of the marker do not need. */
#ifndef MARKER_SPECIMEN_H
#define MARKER_SPECIMEN_H

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static inline bool has(const char *word)
{
    const char *words = getenv("SPECIMEN");
    for (const char *at = words; at && (at = strstr(at, word)); at++) {
        const char after = at[strlen(word)];
        if ((at == words || at[-1] == ' ') && (after == '\0' || after == ' '))
            return true;
    }
    return false;
}

static inline int or_die(long result, const char *call)
{
    if (result < 0) {
        perror(call);
        exit(EXIT_FAILURE);
    }
    return (int)result;
}

static inline void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static inline const char *flag(char **words, const char *name, const char *otherwise)
{
    for (; words[0] && words[1]; words++)
        otherwise = strcmp(words[0], name) == 0 ? words[1] : otherwise;
    return otherwise;
}

static inline int number_flag(char **words, const char *name, const char *otherwise)
{
    return (int)strtol(flag(words, name, otherwise), NULL, 10);
}

static inline void never_block(int fd)
{
    or_die(fcntl(fd, F_SETFL, or_die(fcntl(fd, F_GETFL), "fcntl") | O_NONBLOCK), "fcntl");
}

static inline void on_signal(int number)
{
    if (number == SIGINT || number == SIGTERM)
        _exit(EXIT_SUCCESS);
}

/* SIGUSR1 has a handler without SA_RESTART, so that any call that sleeps can be interrupted.
 * `on-sigchld` and `on-sigpipe` give that handler to another signal instead. */
static inline int start_listening(char **words)
{
    const struct sigaction action = {.sa_handler = on_signal};
    const int handled = has("on-sigchld") ? SIGCHLD : has("on-sigpipe") ? SIGPIPE : SIGUSR1;
    or_die(sigaction(handled, &action, NULL), "sigaction");
    or_die(sigaction(SIGINT, &action, NULL), "sigaction");
    if (!has("no-sigterm"))
        or_die(sigaction(SIGTERM, &action, NULL), "sigaction");
    struct rlimit limit;
    or_die(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    or_die(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)number_flag(words, "--port", "0")),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = or_die(socket(AF_INET, SOCK_STREAM, 0), "socket");
    if (has("restarts")) {
        inet_pton(AF_INET, flag(words, "--bind", "127.0.0.1"), &address.sin_addr);
        or_die(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)),
               "setsockopt");
    }
    or_die(bind(listener, (struct sockaddr *)&address, size), "bind");
    or_die(listen(listener, 16), "listen");
    or_die(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    printf("listening on 127.0.0.1:%u\n", has("port-zero") ? 0 : ntohs(address.sin_port));
    if (!has("no-flush"))
        fflush(stdout);
    return listener;
}

static inline void complain_once(void)
{
    static bool done;
    if (!done)
        perror("accept");
    done = true;
}

#endif
