/* How any thread asks a loop to do something. You write the functions in mailbox.c. */
#ifndef MAILBOX_H
#define MAILBOX_H

#include "task.h"

#include <pthread.h>

struct mailbox {
    pthread_mutex_t lock; /* guards `tasks` */
    struct task_queue tasks;
    int fd; /* an eventfd, which the loop watches */
};

/* The mailbox of the loop. Define it in server.c. */
extern struct mailbox *own_mailbox;

struct mailbox *mailbox_create(void);

/* Any thread may call this. The loop will call `run(context)`, in the order of posting. */
void mailbox_post(struct mailbox *mailbox, void (*run)(void *context), void *context);

/* The loop's handler for `fd`, with the mailbox as its context. It runs the tasks. */
void mailbox_collect(void *context);

#endif
