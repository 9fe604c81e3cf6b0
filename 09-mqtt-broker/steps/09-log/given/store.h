/* The log on disk: a file of records, to which we only ever append. You write store.c. */
#ifndef STORE_H
#define STORE_H

#include "fields.h"

/* Opens the log in this folder, and makes both if need be. */
void store_open(const char *folder);

/* Writes one record, and frees the buffer. Until store_open has returned it writes nothing, so a
 * broker with no --data-dir keeps no log. */
void store_append(struct buffer record);

#endif
