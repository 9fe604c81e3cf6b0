/* The configuration, password and ACL files: each input is read as all three. A first line of
 * "#CLIENT,USER,FILTER,TOPIC" is a comment to them, and a question for the ACL. */
#include "fuzz.h"

#include "access/access.h"
#include "app/settings.h"
#include "base/text_file.h"
#include "codec/topic.h"

#include <sys/mman.h>
#include <unistd.h>

static void ask(const struct access *access, struct span input)
{
    struct span line = text_next_field(&input, '\n');
    text_next_field(&line, '#');
    struct identity who;
    who.client_id = text_next_field(&line, ',');
    who.user = text_next_field(&line, ',');
    const struct span filter = text_next_field(&line, ',');
    if (topic_check_filter(filter) != NULL || topic_check_name(line) != NULL)
        return;
    const bool readable = access_may_read(access, &who, line);
    assert(access_may_subscribe(access, &who, line) == readable);
    assert(access_may_subscribe(access, &who, filter) || !readable || !topic_matches(filter, line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("fuzz", 0);
    assert(fd >= 0);
    const ssize_t written = write(fd, data, size);
    assert(written == (ssize_t)size);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    struct settings settings;
    if (settings_parse(&settings, 3, (char *[]){"server", "--config", path, NULL}, NULL) == 0)
        assert(settings.port >= PORT_OFF && settings.limits.in_flight <= UINT16_MAX);
    settings_free(&settings);

    struct access *access;
    if (access_load(&access, path, NULL) == 0)
        access_release(access);
    if (access_load(&access, NULL, path) == 0) {
        ask(access, (struct span){data, size});
        access_release(access);
    }
    close(fd);
    return 0;
}
