/* Memory and files that last until the test ends, so that a test need not release them and the
 * leak checker still speaks only of the code under test. Any thread may call these. */
#ifndef HARNESS_SCRATCH_H
#define HARNESS_SCRATCH_H

#include <stddef.h>

/* Returns zeroed memory. */
void *scratch_allocate(size_t size);

/* Releases scratch memory early, for loops that would otherwise pile it up. NULL is allowed. */
void scratch_free(void *memory);

char *scratch_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns a path to the same file that still holds after a change of folder. */
const char *scratch_absolute_path(const char *path);

/* Puts the home folder for a leading ~/. In `make mark TO=~/out`, zsh and dash leave it as
 * it is. */
const char *scratch_expand_home(const char *path);

/* Makes a new, empty folder and returns its absolute path. */
const char *scratch_folder(void);

/* Makes a new file that holds this text and returns its path. */
const char *scratch_file(const char *text);

/* Returns all of a file, with a NUL after it. */
char *scratch_read_file(const char *path);

#endif
