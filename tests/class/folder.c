#include "class/folder.h"

#include "harness/fail.h"
#include "harness/process.h"
#include "harness/scratch.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_WRAPPERS = 4
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0;
}

struct listing folder_list(const char *path)
{
    struct dirent **entries = NULL;
    int found = scandir(path, &entries, is_visible, alphasort);
    size_t count = found < 0 ? 0 : (size_t)found;
    struct listing listing = {.folders = scratch_allocate(count * sizeof(char *)),
                              .files = scratch_allocate(count * sizeof(char *))};
    for (size_t i = 0; i < count; i++) {
        const char *name = scratch_printf("%s", entries[i]->d_name);
        struct stat status;
        if (stat(scratch_printf("%s/%s", path, name), &status) == 0 && S_ISDIR(status.st_mode))
            listing.folders[listing.folder_count++] = name;
        else
            listing.files[listing.file_count++] = name;
        free(entries[i]);
    }
    free(entries);
    return listing;
}

const char *folder_unwrap(const char *path)
{
    for (int depth = 0; depth < MOST_WRAPPERS; depth++) {
        struct listing listing = folder_list(path);
        if (listing.folder_count != 1 || listing.file_count != 0)
            break;
        path = scratch_printf("%s/%s", path, listing.folders[0]);
    }
    return path;
}

const char *folder_make(const char *path)
{
    char absolute[PATH_MAX];
    if (process_run("mkdir", WORDS("-p", "--", path))->status != 0)
        harness_fail("Cannot make the folder %s.", path);
    harness_must(realpath(path, absolute) ? 0 : -1, path);
    return scratch_printf("%s", absolute);
}

/* A student's build may leave folders that cannot be written to, which rm alone would keep. */
void folder_remove(const char *path)
{
    process_run("sh",
                WORDS("-c", "[ -L \"$1\" ] || chmod -R u+rwX \"$1\"; rm -rf \"$1\"", "sh", path));
}

FILE *folder_create_file(const char *path)
{
    FILE *file = fopen(path, "we");
    harness_must(file ? 0 : -1, path);
    return file;
}

void folder_close_file(FILE *file, const char *path)
{
    bool is_whole = !ferror(file);
    harness_must(fclose(file) == 0 && is_whole ? 0 : -1, path);
}
