/* The check of step 04.2. */
#include "learn/check/check.h"

static void acknowledges(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp");
    mqtt_subscribe(lamp, "hall/lamp", 0);
    guest_send(lamp, "a SUBSCRIBE with two filters", "82 0a 12 34 00 01 'a' 00 00 01 'b' 00");
    guest_expect(lamp, "a SUBACK with two codes", "90 04 12 34 00 00");
    const char *filters = "", *codes = "";
    for (int i = 0; i < 130; i++) {
        filters = scratch_printf("%s 00 03 '%03d' 00", filters, i);
        codes = scratch_printf("%s 00", codes);
    }
    guest_send(lamp, "a SUBSCRIBE with 130 filters", scratch_printf("82 8e 06 00 07 %s", filters));
    guest_expect(lamp, "a SUBACK whose remaining length, 132, takes two bytes",
                 scratch_printf("90 84 01 00 07 %s", codes));
    guest_send(lamp, "a SUBSCRIBE whose filter claims 9 bytes and has 1",
               "82 06 00 08 00 09 'a' 00");
    guest_expect_closed(lamp);
}

const struct check checks[] = {
    {"a SUBSCRIBE is answered with one code for each filter", acknowledges, NULL},
    {0},
};
