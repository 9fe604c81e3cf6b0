# The ten steps of chapters/9-one-message.md. To meet them all, use two loops and a store:
#
#     make debug STAGE=09 ARGS='--threads 2 --data-dir build/tour'
#     mosquitto_sub -h 127.0.0.1 -V 5 -k 3600 -q 1 -t 'hall/#' -x 60
#     mosquitto_pub -h 127.0.0.1 -V 5 -k 3600 -q 1 -t hall/lamp -m on
#
# Clients that give no id stay on the loops that the boss dealt them to, so these two are apart.
# -x makes the session a stored one, and -k keeps both connected while you look around.
# Each breakpoint has a name, so `disable $match` skips that one. `continue` goes to the next.
set pagination off
set print thread-events off
handle SIGPIPE nostop noprint pass

# The conditions skip other packets, the broker's own messages, and the syncs of start-up and login.
set $committed = 0

break mqtt_decoder.c:decode_one if input.data[0] >> 4 == PACKET_PUBLISH
set $decode = $bpnum
commands
    echo [decode] 1. A PUBLISH lies in the loop's read buffer. Try: x/16xb input.data\n
end

break accept_message
set $accept = $bpnum
commands
    echo [accept] 2. The last chance to refuse it. Try: print content->topic\n
end

break match_and_offer if publication->message->topic.data[0] != '$'
set $match = $bpnum
commands
    echo [match] 3. A loop looks for subscribers in its own tree. Try: print worker->index\n
end

break mailbox_send if publication->message->topic.data[0] != '$'
set $cross = $bpnum
commands
    echo [cross] 4. Another loop may want it, so it joins this turn's batch. Try: print to->index\n
end

break sender_offer
set $queue = $bpnum
commands
    echo [queue] 5. The subscriber's loop offers it to the session. Try: backtrace\n
end

break finish_publish
set $commit = $bpnum
commands
    echo [commit] 6. One record holds the message and its places. Try: print commit->publish.placements\n
    set $committed = 1
end

break log_file_sync if $committed
set $sync = $bpnum
commands
    echo [sync] 7. The store's thread syncs all that has gathered. Try: info threads\n
end

break reply_send_now if packet->type == PACKET_PUBACK
set $acknowledge = $bpnum
commands
    echo [acknowledge] 8. Its ack condition is met, so the publisher gets its PUBACK. Try: backtrace\n
end

break write_delivery
set $send = $bpnum
commands
    echo [send] 9. The message goes to the subscriber's encoder. Try: print session->outbox\n
end

break sender_acknowledged
set $forget = $bpnum
commands
    echo [forget] 10. The subscriber has answered, and the queue can let go. Try: print packet->id\n
end

run
