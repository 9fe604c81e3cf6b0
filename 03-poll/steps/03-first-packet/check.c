/* The check of step 03.3. */
#include "learn/check/check.h"

static void greets(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp");
    mqtt_ping(lamp);
    mqtt_ping(lamp);
    mqtt_disconnect(lamp);
}

const struct check checks[] = {
    {"CONNECT, PINGREQ and DISCONNECT are each dealt with", greets, NULL},
    {0},
};
