#include "class/family.h"

#include "harness/deadline.h"
#include "harness/fail.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STATE_FIELD = 3,
    PARENT_FIELD = 4,
    GROUP_FIELD = 5,
    SESSION_FIELD = 6,
    RESIDENT_FIELD = 24
};

struct member {
    pid_t id, parent, group, session;
    int64_t pages;
};

static bool read_member(pid_t id, struct member *member)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", id);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *next = strrchr(text, ')'); /* the name before it may hold anything */
    if (!next || strlen(next) < strlen(") S "))
        return false;
    next += strlen(") S");
    int64_t fields[RESIDENT_FIELD + 1];
    for (int i = STATE_FIELD + 1; i <= RESIDENT_FIELD; i++)
        fields[i] = strtoll(next, &next, 10);
    *member = (struct member){id, (pid_t)fields[PARENT_FIELD], (pid_t)fields[GROUP_FIELD],
                              (pid_t)fields[SESSION_FIELD], fields[RESIDENT_FIELD]};
    return true;
}

/* Returns every process of the machine. The caller frees the array. */
static struct member *list_processes(size_t *count)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        harness_fail("cannot read /proc");
    struct member *all = NULL, member;
    size_t capacity = 0;
    *count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id <= 0 || !read_member(id, &member))
            continue;
        if (*count == capacity &&
            !(all = reallocarray(all, capacity = 2 * capacity + 256, sizeof *all)))
            harness_fail("out of memory");
        all[(*count)++] = member;
    }
    closedir(folder);
    return all;
}

/* Moves the children of `parent` to the end of the `found` at the front, and returns the
 * new count. */
static size_t gather_children(struct member *all, size_t count, size_t found, pid_t parent)
{
    for (size_t i = found; i < count; i++) {
        if (all[i].parent != parent)
            continue;
        struct member child = all[i];
        all[i] = all[found];
        all[found++] = child;
    }
    return found;
}

static struct member *list_family(size_t *found)
{
    size_t count;
    struct member *all = list_processes(&count);
    *found = gather_children(all, count, 0, getpid());
    for (size_t i = 0; i < *found; i++)
        *found = gather_children(all, count, *found, all[i].id);
    return all;
}

struct family family_measure(void)
{
    struct family family = {0};
    struct member *members = list_family(&family.processes);
    for (size_t i = 0; i < family.processes; i++)
        family.memory_bytes += members[i].pages * sysconf(_SC_PAGESIZE);
    free(members);
    return family;
}

/* Only our own children are killed by id, since an id that we have not reaped cannot have passed to
 * another process. Their children then become ours. A child's whole process group goes at once,
 * which no fork can outrun; outside our session, a group holds nothing but our descendants. */
void family_end(void)
{
    for (;;) {
        pid_t ended;
        while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (ended < 0)
            return;
        size_t count;
        struct member *all = list_processes(&count);
        for (size_t i = gather_children(all, count, 0, getpid()); i-- > 0;) {
            if (all[i].session != getsid(0) && all[i].group > 1)
                kill(-all[i].group, SIGKILL);
            kill(all[i].id, SIGKILL);
        }
        free(all);
        deadline_sleep_ms(1);
    }
}
