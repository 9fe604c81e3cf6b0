#!/bin/sh
# The bridge against mosquitto, with a password: down, and then up across an outage.
. tests/harness/peers.sh

host=$(own_address)
remote="-h $host -p 11883 -u ann -P secret"
mosquitto_passwd -b -c "$work/passwords" ann secret
cat >"$work/mosquitto.conf" <<END
listener 11883 $host
user $(id -un)
password_file $work/passwords
persistence true
persistence_location $work/
END

start_remote() {
    start mosquitto "$(PATH=$PATH:/usr/sbin command -v mosquitto)" -c "$work/mosquitto.conf"
}

# expect WANTED OPTIONS...: the next message for that lasting session is WANTED.
expect() {
    wanted=$1
    shift
    got=$(mosquitto_sub "$@" -c -q 1 -v -C 1 -W 20) || true
    [ "$got" = "$wanted" ] || fail "expected \"$wanted\", got \"$got\""
}

start_remote
start edge 09-mqtt-broker/server --port 0 --bridge-address "$host:11883" --bridge-client-id edge \
    --bridge-user ann --bridge-password secret --bridge-up up --bridge-down down
near="-h 127.0.0.1 -p $(port_of edge)"

# shellcheck disable=SC2086
{
    await "mosquitto" mosquitto_sub $remote -i backend -c -q 1 -t 'up/#' -E
    await "the bridge" grep -q "bridge: connected" "$work/edge.log"
    mosquitto_sub $near -i lamp -c -q 1 -t 'down/#' -E
    mosquitto_pub $remote -q 1 -t down/lamp -m on
    expect "down/lamp on" $near -i lamp -t 'down/#'

    stop mosquitto
    mosquitto_pub $near -q 1 -t up/lamp -m "sent during the outage"
    start_remote
    await "mosquitto again" mosquitto_pub $remote -t probe -n
    expect "up/lamp sent during the outage" $remote -i backend -t 'up/#'
}
stop edge
