/* What the instructor gets about the class as a whole. */
#ifndef CLASS_SUMMARY_H
#define CLASS_SUMMARY_H

#include "class/marks.h"

#include <stdio.h>

struct class
{
    const struct scheme *scheme;
    struct marks *students;
    size_t count;
};

/* marks.csv: the columns student, total, and one for each group. */
void summary_write_sheet(FILE *out, const struct class *class);

/* The commonest diagnoses and failures, and the marks that need a look. */
void summary_write_text(FILE *out, const struct class *class);

/* A name for a terminal, with ? for each control character. */
const char *summary_printable(const char *name);

#endif
