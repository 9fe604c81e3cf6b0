/* Looks into a broker's data folder, and damages it, with no knowledge of the log's name
 * or form. */
#ifndef LEARN_DISK_H
#define LEARN_DISK_H

#include <stddef.h>
#include <stdint.h>

struct place {
    const char *path;
    size_t offset, size; /* where the text first stands, and the size of the whole file */
};

/* Fails unless some file in the folder holds this text. */
struct place disk_find(const char *folder, const char *text);

void disk_cut(const char *path, size_t size);
void disk_fill(const char *path, size_t offset, uint8_t byte, size_t count);

#endif
