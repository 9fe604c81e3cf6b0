/* proc(5) gives the formats that are read here. */
#include "harness/proc.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PATH_SIZE = 80,
    LINE_SIZE = 256,
    NAME_FIELD = 2,       /* of a `stat` file; the state follows it */
    USER_TIME_FIELD = 14, /* the system time follows it */
};

void proc_field(const char *path, const char *key, char *value, size_t size)
{
    value[0] = '\0';
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[LINE_SIZE];
    while (value[0] == '\0' && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *rest = line + strlen(key);
        rest += strspn(rest, ": \t");
        snprintf(value, size, "%.*s", (int)strcspn(rest, "\n"), rest);
    }
    fclose(file);
}

double proc_number(pid_t pid, const char *file, const char *key)
{
    char path[PATH_SIZE];
    char value[LINE_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    proc_field(path, key, value, sizeof value);
    return value[0] == '\0' ? NAN : strtod(value, NULL);
}

double proc_cpu(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    /* To clock_getcpuclockid, 0 would mean this process. */
    if (pid == 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return NAN;
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

DIR *proc_open(pid_t pid, const char *folder)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, folder);
    return opendir(path);
}

int proc_next(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            return (int)strtol(entry->d_name, NULL, 10);
    }
    return -1;
}

bool proc_read_thread(pid_t pid, pid_t id, struct proc_thread *thread)
{
    char path[PATH_SIZE];
    char line[LINE_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, id);
    proc_field(path, "", line, sizeof line);

    /* The name is in brackets and may hold spaces, so fields are counted from the last bracket. */
    const char *name = strchr(line, '(');
    char *name_end = strrchr(line, ')');
    char *field = name_end;
    for (int number = NAME_FIELD; number < USER_TIME_FIELD && field; number++)
        field = strchr(field + 1, ' ');
    if (!name || !field)
        return false;
    double ticks = strtod(field, &field);
    ticks += strtod(field, NULL);
    *thread = (struct proc_thread){
        .id = id, .state = name_end[2], .cpu = ticks * 1e9 / (double)sysconf(_SC_CLK_TCK)};
    snprintf(thread->name, sizeof thread->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}
