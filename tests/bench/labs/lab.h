/* What the nine labs share. A lab puts a question, measures, draws bars, and computes its
 * conclusion. A machine that disagrees is a result; a server that misbehaves ends the lab with exit
 * status 1. */
#ifndef LAB_H
#define LAB_H

#include "options.h"
#include "report/words.h"

enum {
    LAB_MAX_BARS = 32
};
#define LAB_PATIENCE (5 * SECOND)

struct bars {
    size_t count;
    struct {
        char name[48];
        double value;
    } rows[LAB_MAX_BARS];
};

void bars_add(struct bars *bars, double value, const char *name_format, ...)
    __attribute__((format(printf, 3, 4)));
void bars_draw(const struct bars *bars, const char *caption, struct label (*format)(double));

/* A paragraph, wrapped for the terminal. */
void lab_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* States the measured facts, then `lesson` if they bear it out, or that they do not. */
void lab_conclude(bool holds, const char *lesson, const char *facts_format, ...)
    __attribute__((format(printf, 3, 4)));

/* One stage, started and connected as the scenario says. Only one bout runs at a time. */
struct bout {
    struct contender contender;
    struct trial trial;
};

void bout_begin(struct bout *bout, const struct options *options, int stage,
                struct scenario scenario);
struct result bout_end(struct bout *bout);

/* For a step that the lab took with a client of its own: `result` is one of client.h's. */
void bout_require(struct bout *bout, int result);

/* Runs the scenarios on the stages, which end with a 0. Release the study with free. */
struct study *lab_compare(const struct options *options, size_t repeat, const int *stages,
                          const struct scenario *scenarios, size_t count);

/* The same for scenarios that the command line's numbers must not change any further. */
struct study *lab_compare_as_given(const struct options *options, size_t repeat, const int *stages,
                                   const struct scenario *scenarios, size_t count);

/* One bar per stage, for the study's first scenario. */
void lab_draw_metric(const struct study *study, enum metric metric, const char *caption);

void lab_blocking(const struct options *options);
void lab_select(const struct options *options);
void lab_poll(const struct options *options);
void lab_level(const struct options *options);
void lab_edge(const struct options *options);
void lab_single(const struct options *options);
void lab_pool(const struct options *options);
void lab_loops(const struct options *options);
void lab_broker(const struct options *options);
void lab_broker_crash(const struct options *options);

#endif
