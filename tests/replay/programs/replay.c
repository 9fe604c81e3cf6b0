/* Behind `make replay`: plays a scene against one or two servers, and writes the replay.
 *
 *     replay STAGE BESIDE SCENE SERVER TO [FLAG]...
 *
 * An empty word takes its default. The flags take the place of the scene's, for the
 * first server, but they keep it in the scene's mode. */
#include "harness/fail.h"
#include "harness/scratch.h"
#include "harness/stage.h"
#include "replay/scenes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STAGE = 1,
    BESIDE,
    SCENE,
    SERVER,
    TO,
    FIRST_FLAG
};

static const struct scene *choose_scene(const char *name, int stage)
{
    const struct scene *chosen = *name ? scene_find(name) : scene_of_stage(stage);
    if (chosen)
        return chosen;
    const char *list = "";
    for (const struct scene *scene = scenes; scene->name; scene++)
        list = scratch_printf("%s\n  %-13s %s", list, scene->name, scene->title);
    harness_fail("There is no scene '%s'. SCENE is one of:%s", name, list);
}

static void check_stage(const struct scene *scene, int stage)
{
    const char *obstacle = scene_obstacle(scene, stage);
    if (obstacle)
        harness_fail("Stage %02d cannot play '%s': %s.", stage, scene->name, obstacle);
}

/* Without a slash, it would be looked up in PATH. */
static const char *check_server(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, X_OK) < 0)
        harness_fail("Cannot run SERVER=%s: %s.", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        harness_fail("SERVER=%s is a folder. Name the program in it.", path);
    return strchr(path, '/') ? path : scratch_printf("./%s", path);
}

/* The name, and the flags that a reader could not guess. */
static const char *label_of(const char *name, const char *const *flags)
{
    for (; *flags; flags++) {
        bool is_routine = strcmp(*flags, "--mode") == 0 || strcmp(*flags, "--data-dir") == 0;
        if (is_routine && flags[1])
            flags++;
        else
            name = scratch_printf("%s %s", name, *flags);
    }
    return name;
}

static struct replay_run record(const struct scene *scene, int stage, const char *server,
                                const char *const *flags)
{
    const char *path = *server ? check_server(server) : stage_server_path(stage);

    /* The user's own flags may hold relative paths, so with those the server runs where we do. */
    const char *folder = flags ? "." : NULL;
    flags = flags ? scene_add_mode(scene, stage, flags) : scene_flags(scene, stage);
    struct director *director = director_start_in(folder, path, flags);
    scene->play(director);
    struct replay_run run =
        director_run(director, label_of(*server ? server : stage_folder(stage), flags));
    director_stop(director);
    return run;
}

int main(int argc, char **argv)
{
    int stage = argc >= FIRST_FLAG ? (int)strtol(argv[STAGE], NULL, 10) : 0;
    int beside = stage ? (int)strtol(argv[BESIDE], NULL, 10) : 0;
    if (stage < 1 || stage > 9 || beside < 0 || beside > 9)
        harness_fail("Usage: replay STAGE BESIDE SCENE SERVER TO [FLAG]...");
    const struct scene *scene = choose_scene(argv[SCENE], stage);
    const char *const *flags = argc > FIRST_FLAG ? (const char *const *)argv + FIRST_FLAG : NULL;
    if (!flags)
        check_stage(scene, stage);
    if (beside)
        check_stage(scene, beside);

    struct replay replay = {.title = scene->title, .about = scene->about, .run_count = 1};
    replay.runs[0] = record(scene, stage, scratch_expand_home(argv[SERVER]), flags);
    if (beside) {
        /* The earlier stage stands on the left. */
        replay.runs[replay.run_count++] = replay.runs[0];
        replay.runs[beside < stage ? 0 : 1] = record(scene, beside, "", NULL);
    }

    const char *folder = *argv[TO] ? scratch_expand_home(argv[TO])
                                   : scratch_printf("build/replay/%02d-%s", stage, scene->name);
    const char *page = replay_write_runs(&replay, folder);
    if (!page)
        harness_abort(scratch_printf("Cannot write to %s: %s.", folder, strerror(errno)));
    printf("%s\nOpen it in a browser. trace.json, beside it, is the same run for Perfetto.\n",
           page);
    return 0;
}
