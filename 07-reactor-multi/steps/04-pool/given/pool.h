/* A few threads that do slow work. You write the functions in pool.c. */
#ifndef POOL_H
#define POOL_H

/* Starts the workers. Call it once. */
void pool_start(void);

/* Returns at once. Some worker will call `run(context)`. */
void pool_submit(void (*run)(void *context), void *context);

#endif
