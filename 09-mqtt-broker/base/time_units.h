/* The broker counts time in milliseconds, and its settings and packets give seconds. */
#ifndef BASE_TIME_UNITS_H
#define BASE_TIME_UNITS_H

enum {
    MS_PER_SECOND = 1000,
};

#endif
