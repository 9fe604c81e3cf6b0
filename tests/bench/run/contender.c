/* Finds the servers to test. See server.h. */
#include "run/server.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct contender contender_stage(const char *root, int stage)
{
    static const char *const folders[STAGE_COUNT] = {
        "01-blocking",   "02-select",         "03-poll",          "04-epoll-lt",
        "05-epoll-et",   "06-reactor-single", "07-reactor-multi", "08-reactor-master-slave",
        "09-mqtt-broker"};
    struct contender contender = {.stage = stage};
    char path[PATH_MAX];
    text_set(contender.name, sizeof contender.name, "%s", folders[stage - 1]);
    text_set(path, sizeof path, "%s/%s/server", root, contender.name);
    if (access(path, X_OK) < 0)
        fatal("%s is not there: run make in ninestep's top folder, and start ninebench there or "
              "give it --root",
              path);
    shell_append_quoted(contender.command, sizeof contender.command, path);
    return contender;
}

const char *contender_parse(struct contender *contender, const char *text, enum protocol protocol)
{
    *contender = (struct contender){.protocol = protocol};
    size_t name_size = strcspn(text, "@=");
    if (name_size == 0 || name_size >= NAME_SIZE || text[name_size] == '\0')
        return "a server is NAME=COMMAND, NAME@HOST:PORT or NAME@HOST:PORT=COMMAND, with a name of "
               "at most 31 bytes";
    memcpy(contender->name, text, name_size);

    const char *equals = strchrnul(text, '=');
    if (strlen(equals) > COMMAND_SIZE / 2)
        return "a command has at most 2,047 bytes";
    if (*equals == '=' && equals[1] == '\0')
        return "the command after = is empty";
    if (*equals == '=')
        text_set(contender->command, sizeof contender->command, "%s", equals + 1);
    if (text[name_size] != '@')
        return NULL;
    char address[64];
    const char *start = text + name_size + 1;
    text_set(address, sizeof address, "%.*s", (int)(equals - start), start);
    return address_parse(address, &contender->address);
}

bool contender_mosquitto(struct contender *contender)
{
    /* Debian puts it in /usr/sbin, which is not on an ordinary user's PATH. */
    char folders[PATH_MAX];
    const char *path = getenv("PATH");
    text_set(folders, sizeof folders, "%s:/usr/local/sbin:/usr/sbin", path != NULL ? path : "");
    char *rest;
    for (char *folder = strtok_r(folders, ":", &rest); folder != NULL;
         folder = strtok_r(NULL, ":", &rest)) {
        char program[PATH_MAX];
        text_set(program, sizeof program, "%s/mosquitto", folder);
        if (access(program, X_OK) < 0)
            continue;
        *contender = (struct contender){
            .name = "mosquitto", .protocol = PROTOCOL_MQTT, .is_mosquitto = true};
        shell_append_quoted(contender->command, sizeof contender->command, program);
        return true;
    }
    return false;
}

bool contender_speaks(const struct contender *contender, enum protocol protocol)
{
    return contender->stage != 0 || contender->protocol == protocol;
}

bool contender_has_workers(const struct contender *contender)
{
    if (contender->stage == 0)
        return strstr(contender->command, "{threads}") != NULL;
    return contender->stage >= 7;
}
