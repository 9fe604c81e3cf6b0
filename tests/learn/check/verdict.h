/* Fits the marker's account of a failure to a student who is following the steps. */
#ifndef LEARN_VERDICT_H
#define LEARN_VERDICT_H

#include "learn/check/guest.h"

/* A failure will say which of the server's descriptors is this guest's. */
void verdict_note_guest(struct guest guest);

/* A question for the student, about the slip that most often fails what the check does next. */
void verdict_ask(const char *question);

/* For runner.c. Prints what a check wrote about the program that was built in this folder. */
void verdict_print(char *verdict, const char *builds);

#endif
