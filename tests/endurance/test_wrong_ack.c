/* An acknowledgement that does not fit its delivery would leave that in flight for ever. */
#include "steps.h"

Test(wrong_ack, closes_the_connection_and_the_message_is_sent_again)
{
    static const struct {
        uint8_t qos;
        enum wire_type answer;
    } cases[] = {{1, WIRE_PUBREC}, {1, WIRE_PUBCOMP}, {2, WIRE_PUBACK}, {2, WIRE_PUBCOMP}};
    struct process *broker = stage_start(9, NULL);
    struct peer *publisher = visit(broker);
    struct peer *reader = resume(broker, "reader");
    peer_subscribe(reader, "news", 2);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        peer_publish(publisher, "news", "x", cases[i].qos);
        peer_send_ack(reader, cases[i].answer, peer_receive(reader)->id, 0);
        peer_expect_closed(reader, 0x82);
        reader = resume(broker, "reader");
        cr_assert(peer_take(reader, "news", "x")->dup);
    }
    process_stop(broker);
}
