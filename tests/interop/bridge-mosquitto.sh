#!/bin/sh
# Our bridge to mosquitto: messages survive an outage, retained messages converge whichever broker
# loses its data, a reconnection repeats nothing, and a refused message becomes a dead letter.
. tests/harness/peers.sh
. tests/bridge/checks.sh

host=$(own_address)
remote="-h $host -p 11883 -u backend -P secret"
here="-h $host -p 11884"
mosquitto_passwd -b -c "$work/passwords" backend secret
mosquitto_passwd -b "$work/passwords" edge secret
printf 'user backend\ntopic #\nuser edge\ntopic site/1/#\ntopic deny site/1/z/secret\n' >"$work/acl"
cat >"$work/mosquitto.conf" <<END
listener 11883 $host
user $(id -un)
password_file $work/passwords
acl_file $work/acl
persistence true
persistence_location $work/
END

start_remote() {
    start mosquitto mosquitto -c "$work/mosquitto.conf"
    await "mosquitto" retain "$remote" probe present
}

start_edge() {
    start edge 09-mqtt-broker/server --bind "$host" --port 11884 --data-dir "$work/edge" \
        --bridge-address "$host:11883" --bridge-client-id edge --bridge-user edge \
        --bridge-password secret --bridge-up 'z/#' --bridge-down 'z/+/set' \
        --bridge-topic-prefix site/1
    port_of edge >/dev/null
}

start_remote
watch backend "$remote" 'site/1/z/+'
start_edge
connections 1
grep -q "in MQTT 5" "$work/edge.log" || fail "the bridge does not speak MQTT 5 to mosquitto"
converges "$here" "\$SYS/broker/connection/edge/state" 1
watch lamp "$here" 'z/+/set'
for value in 18 21 ""; do
    retain "$remote" site/1/z/boiler/set "$value"
    converges "$here" z/boiler/set "$value"
done
retain "$remote" site/1/z/lamp/set on
retain "$here" z/lamp bright
heard lamp "$here" "z/boiler/set 18" "z/boiler/set 21" "z/boiler/set (null)" "z/lamp/set on"
heard backend "$remote" "site/1/z/lamp bright"
echo "a retained message follows each change"

stop mosquitto
retain "$here" z/door "opened during the outage"
start_remote
connections 2
sleep 3 # the bridge would have repeated a message by now
retain "$remote" site/1/z/fan/set slow
retain "$here" z/fan turning
heard lamp "$here" "z/fan/set slow"
heard backend "$remote" "site/1/z/door opened during the outage" "site/1/z/fan turning"
echo "an outage loses nothing, and the reconnection repeats nothing"

retain "$here" z/secret 1234
# shellcheck disable=SC2086
letter=$(mosquitto_sub $here -q 1 -v -C 1 -W 20 -t "\$share/rejected/\$bridge/rejected/#") || true
[ "$letter" = "\$bridge/rejected/z/secret 1234" ] || fail "expected a dead letter, got \"$letter\""
retain "$here" z/secret ""
echo "a message that mosquitto's ACL denies becomes a dead letter"

# mosquitto does not queue QoS 0 for a client that is away.
stop edge
retain "$remote" site/1/z/lamp/set off 0
retain "$remote" site/1/z/fan/set "" 0
start_edge
converges "$here" z/lamp/set off
converges "$here" z/fan/set ""
echo "changes that the bridge missed are made up for"

stop mosquitto
rm "$work/mosquitto.db"
start_remote
converges "$remote" site/1/z/lamp bright
converges "$here" z/lamp/set ""
echo "both agree again after mosquitto has lost its data"

retain "$remote" site/1/z/lamp/set on
retain "$remote" site/1/z/other "from somebody else"
converges "$here" z/lamp/set on
stop edge
rm -r "$work/edge"
start_edge
converges "$here" z/lamp/set on
converges "$remote" site/1/z/lamp ""
retains "$remote" site/1/z/other "from somebody else" || fail "the bridge cleared another's message"
echo "both agree again after our broker has lost its data"
stop edge
