/* What a check has done so far, in the words of the pages. A failure shows it before
 * the verdict. */
#ifndef LEARN_STORY_H
#define LEARN_STORY_H

/* Adds one sentence. */
void story_add(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For runner.c. The story is kept in a file, so that it outlives the check's own process. */
void story_begin(void);
void story_print(void);

#endif
