/* The results of `make check`: on the terminal, and as files for other programs. */
#ifndef MARKER_RESULTS_H
#define MARKER_RESULTS_H

#include <stdbool.h>
#include <stddef.h>

enum result_status {
    RESULT_PASS,
    RESULT_FAIL,
    RESULT_SKIP,  /* this machine cannot run the test */
    RESULT_UNSEEN /* the recorder cannot see the server, so there is no verdict */
};

struct result {
    const char *group, *test;
    enum result_status status;
    const char *message; /* any bytes; a diagnosis is its first word, in brackets */
    double seconds;
};

/* Both want the tests of one group side by side. */
void results_print(const struct result *results, size_t count);

/* Writes results.tsv, junit.xml and Gradescope's results.json into a folder that exists. Returns
 * false, with a line on stderr, if it cannot. */
bool results_write(const struct result *results, size_t count, const char *folder);

#endif
