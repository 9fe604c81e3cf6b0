/* See data_folder.h. The files of these checks are small, so each is read whole. */
#include "marker/data_folder.h"

#include "harness/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_OPEN_FOLDERS = 16
};

/* These are static because nftw passes no context. */
static const char *wanted;
static struct data_file *files;

/* This is the FNV-1a hash. */
static uint64_t hash_of(const uint8_t *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    return hash;
}

/* The broker is still running, so a file may be gone by the time that it is opened. */
static int add_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    FILE *stream = type == FTW_F && S_ISREG(status->st_mode) ? fopen(path, "re") : NULL;
    if (!stream)
        return 0;
    uint8_t *bytes = scratch_allocate((size_t)status->st_size);
    const size_t size = fread(bytes, 1, (size_t)status->st_size, stream);
    fclose(stream);
    struct data_file *file = scratch_allocate(sizeof *file);
    *file = (struct data_file){.inode = status->st_ino,
                               .size = size,
                               .hash = hash_of(bytes, size),
                               .has_payload = memmem(bytes, size, wanted, strlen(wanted)) != NULL,
                               .next = files};
    files = file;
    scratch_free(bytes);
    return 0;
}

const struct data_file *data_folder_read(const char *folder, const char *payload)
{
    wanted = payload;
    files = NULL;
    nftw(folder, add_file, MOST_OPEN_FOLDERS, FTW_PHYS);
    return files;
}

const struct data_file *data_folder_find(const struct data_file *file, uint64_t inode)
{
    while (file && file->inode != inode)
        file = file->next;
    return file;
}

const struct data_file *data_folder_changes(const struct data_file *before,
                                            const struct data_file *after)
{
    struct data_file *with_payload = NULL, *others = NULL;
    for (const struct data_file *file = after; file; file = file->next) {
        const struct data_file *earlier = data_folder_find(before, file->inode);
        if (earlier && earlier->hash == file->hash)
            continue;
        struct data_file **list = file->has_payload ? &with_payload : &others;
        struct data_file *change = scratch_allocate(sizeof *change);
        *change = *file;
        change->earlier_size = earlier ? earlier->size : 0;
        change->next = *list;
        *list = change;
    }
    return with_payload ? with_payload : others;
}
