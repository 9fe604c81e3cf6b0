/* Reads what the two checkers print into a student's marks. Both change the text that they read. */
#ifndef CLASS_RESULTS_H
#define CLASS_RESULTS_H

#include "class/marks.h"

/* `table` is the results.tsv of `make check`, for one group. Returns false if the server missed the
 * start-up contract. */
bool results_take_tests(char *table, struct marks *marks, size_t group, const char *name);

/* `verdicts` and `causes` are the stdout and stderr of `judge.sh judge`. */
void results_take_steps(char *verdicts, const char *causes, struct marks *marks,
                        const struct scheme *scheme);

#endif
