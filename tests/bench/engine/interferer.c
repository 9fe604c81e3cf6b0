/* The client that makes trouble. Its thread owns interferer->client and interferer->error from
 * start to stop. See interferer.h. */
#include "engine/interferer.h"

#include <string.h>

enum {
    FLOOD_WRITE_SIZE = 256 * 1024
};

static int ask_slowly(struct interferer *interferer)
{
    int64_t start = clock_now();
    int result = client_say(&interferer->client, "slow\n");
    if (result == 0)
        result = client_hear(&interferer->client, "slow\n");
    if (result == 0)
        clock_sleep(clock_now() - start);
    return result;
}

static int flood(struct interferer *interferer)
{
    struct bytes batch = {0};
    struct mqtt_publish publish = {.topic = mqtt_text("x")};
    while (bytes_size(&batch) < FLOOD_WRITE_SIZE)
        mqtt_put_publish(&batch, MQTT_3_1_1, &publish);

    int result = 0;
    int64_t end = clock_now() + INTERFERER_BURST_MS * MILLISECOND;
    while (result == 0 && clock_now() < end && !atomic_load(&interferer->stopping)) {
        bytes_append(&interferer->client.output, bytes_front(&batch), bytes_size(&batch));
        result = client_flush(&interferer->client);
    }
    bytes_free(&batch);
    clock_sleep(INTERFERER_BURST_MS * MILLISECOND);
    return result;
}

static void *interferer_main(void *context)
{
    struct interferer *interferer = context;
    while (interferer->error == 0 && !atomic_load(&interferer->stopping))
        interferer->error =
            interferer->kind == INTERFERENCE_SLOW ? ask_slowly(interferer) : flood(interferer);
    return NULL;
}

int interferer_start(struct interferer *interferer, const struct venue *venue)
{
    *interferer = (struct interferer){.kind = INTERFERENCE_NONE};
    if (venue->load.interference == INTERFERENCE_NONE)
        return 0;
    int64_t patience = clock_from_seconds(venue->load.patience);
    struct mqtt_connect connect = {.version = MQTT_3_1_1, .client_id = "benchflood"};
    int result = venue->load.interference == INTERFERENCE_SLOW
                     ? client_open(&interferer->client, &venue->address, patience)
                     : client_join(&interferer->client, &venue->address, patience, &connect, NULL);
    if (result < 0) {
        client_close(&interferer->client);
        return result;
    }
    interferer->kind = venue->load.interference;
    result = pthread_create(&interferer->thread, NULL, interferer_main, interferer);
    if (result != 0)
        fatal("cannot start a thread: %s", strerror(result));
    return 0;
}

int interferer_stop(struct interferer *interferer)
{
    if (interferer->kind == INTERFERENCE_NONE)
        return 0;
    atomic_store(&interferer->stopping, true);
    pthread_join(interferer->thread, NULL);
    client_close(&interferer->client);
    interferer->kind = INTERFERENCE_NONE;
    return interferer->error;
}
