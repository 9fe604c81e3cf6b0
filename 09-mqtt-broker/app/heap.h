/* Keeps the memory that the process really has close to what the memory account counts.
 *
 * free() does not give memory back to the system. It keeps it for the next malloc(), and with the
 * GNU C library each thread has a heap of its own. So four loops that hold a backlog one after the
 * other would end up with four times its size. A thread named "heap" watches for that, and has the
 * unused pages returned. This concerns the whole process, so it is the program's job and not the
 * core's. */
#ifndef APP_HEAP_H
#define APP_HEAP_H

#include "include/settings.h"

/* Main thread, before the loops start. The thread runs until the process ends, so a second call
 * does nothing. With `counts_waste`, all the process's memory is taken to be the broker's, and what
 * cannot be returned counts against --max-memory. */
void heap_start_watching(const struct settings *settings, bool counts_waste);

#endif
