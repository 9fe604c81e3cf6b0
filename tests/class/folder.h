/* The folders and files of a class. Each of these fails with a message that names the path. */
#ifndef CLASS_FOLDER_H
#define CLASS_FOLDER_H

#include <stdio.h>

struct listing {
    const char **folders, **files; /* names, in order */
    size_t folder_count, file_count;
};

/* Leaves out hidden names, and the __MACOSX that a Mac puts in an archive. A folder that cannot be
 * read is listed as empty. */
struct listing folder_list(const char *path);

/* An unpacked archive often holds one folder and nothing else. Returns the one with the files. */
const char *folder_unwrap(const char *path);

/* Makes it and its parents, and returns its absolute path. */
const char *folder_make(const char *path);

/* Removes it with all that it holds, if it is there. It follows no link. */
void folder_remove(const char *path);

FILE *folder_create_file(const char *path);
void folder_close_file(FILE *file, const char *path);

#endif
