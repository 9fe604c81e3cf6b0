/* A function call that is made later, and perhaps by another thread; and a queue of such calls. */
#ifndef TASK_H
#define TASK_H

#include "memory.h"

struct task {
    void (*run)(void *context);
    void *context;
    struct task *next;
};

/* First in, first out. All zeroes is an empty queue. It has no lock of its own. */
struct task_queue {
    struct task *first, *last;
};

static inline void task_push(struct task_queue *queue, void (*run)(void *context), void *context)
{
    struct task *task = allocate(sizeof *task);
    task->run = run;
    task->context = context;
    if (queue->first == NULL)
        queue->first = task;
    else
        queue->last->next = task;
    queue->last = task;
}

/* Removes the first task and returns it. The queue must not be empty. */
static inline struct task task_pop(struct task_queue *queue)
{
    struct task task = *queue->first;
    free(queue->first);
    queue->first = task.next;
    return task;
}

#endif
