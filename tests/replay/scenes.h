/* The scenes of `make replay`. Each is a short script for a few clients. */
#ifndef REPLAY_SCENES_H
#define REPLAY_SCENES_H

#include "replay/director.h"

struct scene {
    const char *name, *title;
    const char *about; /* what to watch for, in words that are true of any server */
    void (*play)(struct director *director);
};

/* Ends with a scene that has no name. */
extern const struct scene scenes[];

/* Returns NULL if there is none of that name. */
const struct scene *scene_find(const char *name);

/* The one that shows a stage's idea or its limit. */
const struct scene *scene_of_stage(int stage);

/* Why this stage cannot play the scene, or NULL if it can. */
const char *scene_obstacle(const struct scene *scene, int stage);

/* The flags that a stage's server needs for the scene. */
const char *const *scene_flags(const struct scene *scene, int stage);

/* The user's own flags, and `--mode` if they have none and the server may need it for the scene. */
const char *const *scene_add_mode(const struct scene *scene, int stage, const char *const *flags);

#endif
