/* Only the test's own thread calls these, since they change the environment. */
#include "harness/shim.h"

#include "harness/fail.h"
#include "harness/scratch.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* LD_PRELOAD cannot hold a path with a space or a colon, and the checkout's path may have one. So
 * the server opens our descriptor through /proc instead. */
static const char *path_of_descriptor(int fd)
{
    return scratch_printf("/proc/%d/fd/%d", getpid(), fd);
}

struct shim shim_open(const char *library, const char *variable, size_t memory_size)
{
    const int library_fd = (int)harness_must(open(library, O_RDONLY | O_CLOEXEC), library);
    const int fd = (int)harness_must(memfd_create(variable, MFD_CLOEXEC), "memfd_create");
    harness_must(ftruncate(fd, (off_t)memory_size), "ftruncate");
    void *memory = mmap(NULL, memory_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    harness_must(memory == MAP_FAILED ? -1 : 0, "mmap");
    return (struct shim){.memory = memory,
                         .library_path = path_of_descriptor(library_fd),
                         .memory_path = path_of_descriptor(fd),
                         .variable = variable};
}

/* Puts `value` in front of a variable's list, and returns what the variable was. */
static const char *prepend(const char *name, const char *value)
{
    const char *old = getenv(name) ? scratch_printf("%s", getenv(name)) : NULL;
    harness_must(setenv(name, old ? scratch_printf("%s:%s", value, old) : value, true), name);
    return old;
}

static void restore(const char *name, const char *old)
{
    harness_must(old ? setenv(name, old, true) : unsetenv(name), name);
}

void shim_enable(struct shim *shim)
{
    shim->old_preload = prepend("LD_PRELOAD", shim->library_path);
    /* ASan refuses to start behind another library unless it is told that this is meant. */
    shim->old_asan_options = prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    harness_must(setenv(shim->variable, shim->memory_path, true), shim->variable);
}

void shim_disable(const struct shim *shim)
{
    restore(shim->variable, NULL);
    restore("ASAN_OPTIONS", shim->old_asan_options);
    restore("LD_PRELOAD", shim->old_preload);
}
