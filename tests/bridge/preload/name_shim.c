#include "name_shim.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static enum name_answer await_answer(void)
{
    const char *path = getenv(NAME_SHIM_VARIABLE);
    const int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    struct name_shim *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        abort();
    close(fd);
    shared->lookups++;
    while (shared->answer == NAME_NOT_YET)
        usleep(1000);
    const enum name_answer answer = (enum name_answer)shared->answer;
    munmap(shared, sizeof *shared);
    return answer;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **list)
{
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **) =
        dlsym(RTLD_NEXT, "getaddrinfo");
    if (host == NULL || strcmp(host, "remote.test") != 0)
        return real(host, service, hints, list);
    if (await_answer() == NAME_UNKNOWN)
        return EAI_NONAME;
    const int error = real("127.0.0.2", service, hints, list);
    return error != 0 ? error : real("127.0.0.1", service, hints, &(*list)->ai_next);
}
