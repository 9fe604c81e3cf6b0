/* The paths here mirror those that tests/Makefile builds. */
#include "harness/stage.h"

#include "harness/fail.h"
#include "harness/scratch.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

const char *stage_variant(void)
{
    const char *variant = getenv("NINESTEP_VARIANT");
    return variant ? variant : "plain";
}

bool stage_is_sanitized(void)
{
    return strstr(stage_variant(), "san") != NULL;
}

const char *stage_folder(int number)
{
    glob_t found;
    if (glob(scratch_printf("%02d-*", number), 0, NULL, &found) != 0)
        harness_fail("there is no folder for stage %02d here: run tests in the top folder", number);
    const char *folder = scratch_printf("%s", found.gl_pathv[0]);
    globfree(&found);
    return folder;
}

const char *stage_server_path(int number)
{
    const char *chosen = getenv("NINESTEP_SERVER");
    if (chosen && *chosen)
        return strchr(chosen, '/') ? chosen : scratch_printf("./%s", chosen);
    if (strcmp(stage_variant(), "plain") == 0)
        return scratch_printf("%s/server", stage_folder(number));
    return scratch_printf("build/%s/%s/server", stage_variant(), stage_folder(number));
}

struct process *stage_start(int number, const char *const *flags)
{
    return process_start_server(stage_server_path(number), flags, NULL);
}

const char *stage_program_path(const char *suite, const char *name)
{
    return scratch_printf("build/%s/tests/%s/programs/%s", stage_variant(), suite, name);
}
