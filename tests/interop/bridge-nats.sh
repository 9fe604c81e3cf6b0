#!/bin/sh
# Our bridge to one nats-server, which speaks only MQTT 3.1.1: no stale copy stays here, a
# reconnection repeats nothing, and our retained messages go up again when it has lost its data.
. tests/harness/peers.sh
. tests/bridge/checks.sh

host=$(own_address)
remote="-h $host -p 11883"
here="-h $host -p 11884"
cat >"$work/nats.conf" <<END
server_name: node
listen: "$host:14222"
jetstream { store_dir: "$work/nats", max_mem: 64M, max_file: 256M }
mqtt { listen: "$host:11883" }
END

start_remote() {
    start nats nats-server --config "$work/nats.conf"
    await "nats-server" retain "$remote" probe present
}

start_remote
retain "$remote" z/lamp/set on
start edge 09-mqtt-broker/server --bind "$host" --port 11884 --bridge-address "$host:11883" \
    --bridge-client-id edge --bridge-up 'z/#' --bridge-down 'z/+/set'
connections 1
grep -q "in MQTT 3.1.1" "$work/edge.log" || fail "the bridge does not speak MQTT 3.1.1 to NATS"
watch lamp "$here" 'z/boiler/+'
watch backend "$remote" 'z/+'
for value in 18 21; do retain "$remote" z/boiler/set "$value"; done
retain "$here" z/lamp bright
heard lamp "$here" "z/boiler/set 18" "z/boiler/set 21"
heard backend "$remote" "z/lamp bright"
retains "$here" 'z/+/set' "" || fail "we keep a copy that could not follow a change"
converges "$remote" z/lamp bright
echo "messages cross in MQTT 3.1.1, and no copy is kept here"

end TERM nats || true
start_remote
connections 2
sleep 2 # the bridge would have repeated a message by now
retain "$remote" z/boiler/set 22
retain "$here" z/fan turning
heard lamp "$here" "z/boiler/set 22"
heard backend "$remote" "z/fan turning"
echo "a reconnection repeats nothing"

crash nats
rm -r "$work/nats"
start_remote
converges "$remote" z/lamp bright
echo "our retained messages are there again after NATS has lost its data"
stop edge
