#include "operator.h"

struct device *resume(const struct process *broker, const char *id, enum wire_level level)
{
    struct wire for_ever = {0};
    wire_put_hex(&for_ever, "11 ff ff ff ff");
    const struct wire_connect connect = {.id = id,
                                         .level = level,
                                         .keep_session = true,
                                         .properties = level == WIRE_MQTT_5 ? &for_ever : NULL};
    struct device *device = device_connect_with(broker->port, connect);
    wire_free(&for_ever);
    return device;
}

bool has_session(const struct process *broker, const char *id)
{
    struct device *device = resume(broker, id, WIRE_MQTT_311);
    const bool is_present = device->session_present;
    if (is_present)
        tcp_reset(device->fd); /* messages may be waiting, and they are to stay */
    else
        device_disconnect(device);
    return is_present;
}

void leave_session_with_a_message(const struct process *broker, const char *id)
{
    struct device *device = resume(broker, id, WIRE_MQTT_311);
    device_subscribe(device, id, 1);
    device_disconnect(device);
    struct device *publisher = device_connect(broker->port, "publisher");
    device_publish(publisher, id, "queued", 1);
    device_disconnect(publisher);
}

struct process *run_command(const char *const *flags)
{
    return process_run(stage_server_path(9), flags);
}
