/* What the kernel tells of a running process, mostly through /proc. The tests (usage.h) and
 * ninebench both build on this file, so it uses nothing else of the harness. Any thread may call
 * these, and none needs root. A number is NaN if there is no such process. */
#ifndef HARNESS_PROC_H
#define HARNESS_PROC_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct proc_thread {
    pid_t id;
    char name[16];
    char state; /* 'R' is running or waiting for a CPU, and 'S' is asleep */
    double cpu; /* nanoseconds, counted in whole clock ticks */
};

/* Copies the text after "KEY:" in a file. It is empty if the file or the key is missing. */
void proc_field(const char *path, const char *key, char *value, size_t size);

/* The number after "KEY:" in /proc/PID/FILE. */
double proc_number(pid_t pid, const char *file, const char *key);

/* The CPU time of all its threads, user and system, in nanoseconds. */
double proc_cpu(pid_t pid);

/* Opens /proc/PID/FOLDER, where "task" lists threads and "fd" descriptors, or returns NULL. The
 * caller closes it with closedir. proc_next returns each number in it, and -1 after the last. */
DIR *proc_open(pid_t pid, const char *folder);
int proc_next(DIR *folder);

/* Returns false if the thread has ended. */
bool proc_read_thread(pid_t pid, pid_t id, struct proc_thread *thread);

#endif
