/* Stage 09: an MQTT broker on stage 08's reactor. The broker is a library (include/ninemq.h), and
 * this is the smallest program on it. app/instance.c starts its parts, and the chapters that
 * README.md lists go through them. */
#include "include/ninemq.h"

int main(int argc, char **argv)
{
    int status = ninemq_prepare_process();
    struct ninemq *broker = NULL;
    if (status == 0)
        status = ninemq_start(&broker, argc, argv, NULL);
    if (broker == NULL) /* the start failed, or a command such as --help is done */
        return status;

    ninemq_serve(broker); /* sleeps until SIGINT or SIGTERM, while the loops do the work */

    status = ninemq_stop(broker);
    ninemq_free(broker);
    return status;
}
