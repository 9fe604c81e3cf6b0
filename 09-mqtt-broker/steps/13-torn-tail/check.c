/* The check of step 09.13. */
#include "learn/check/check.h"

/* Returns the folder of a broker that died just after it had logged its second message. */
static const char *crash_a_broker(void)
{
    const char *folder = scratch_folder();
    server_start_broker(folder);
    struct guest door = mqtt_join("door");
    mqtt_publish(door, MESSAGE("door", "the first", .qos = 1, .retain = true));
    mqtt_publish(door, MESSAGE("door", "the second", .qos = 1, .retain = true));
    server_crash();
    return folder;
}

/* The broker must have this message, and what it logs next must survive too. */
static void expect_recovery(const char *folder, const char *payload)
{
    server_start_broker(folder);
    struct guest lamp = mqtt_join("lamp");
    mqtt_subscribe(lamp, "door", 0);
    mqtt_expect(lamp, MESSAGE("door", payload, .retain = true));
    mqtt_publish(mqtt_join("door"), MESSAGE("door", "the third", .qos = 1, .retain = true));
    server_crash();
    server_start_broker(folder);
    lamp = mqtt_join("lamp");
    mqtt_subscribe(lamp, "door", 0);
    mqtt_expect(lamp, MESSAGE("door", "the third", .retain = true));
}

static void drops_half_a_record(void)
{
    const char *folder = crash_a_broker();
    story_add("It cuts the log off in the middle of \"the second\", as a power cut might.");
    struct place second = disk_find(folder, "second");
    disk_cut(second.path, second.offset);
    expect_recovery(folder, "the first");
}

static void drops_a_damaged_record(void)
{
    const char *folder = crash_a_broker();
    story_add("It overwrites the word \"second\" in the log with zeroes, as a power cut might.");
    struct place second = disk_find(folder, "second");
    disk_fill(second.path, second.offset, 0, sizeof "second" - 1);
    expect_recovery(folder, "the first");
}

static void drops_rubbish(void)
{
    const uint8_t fillers[] = {0, 0xff};
    for (size_t i = 0; i < sizeof fillers; i++) {
        const char *folder = crash_a_broker();
        story_add("It adds 100 bytes of %02x to the log, as a power cut might.", fillers[i]);
        struct place second = disk_find(folder, "second");
        disk_fill(second.path, second.size, fillers[i], 100);
        expect_recovery(folder, "the second");
        server_crash();
    }
}

const struct check checks[] = {
    {"half a record at the end of the log is cut off", drops_half_a_record, NULL},
    {"a record with wrong bytes is not believed", drops_a_damaged_record, NULL},
    {"zeroes or rubbish after the last record do no harm", drops_rubbish, NULL},
    {0},
};
