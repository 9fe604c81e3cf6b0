#!/bin/sh
# Runs the commands in notes/mosquitto.md that carry retained messages from mosquitto to the broker.
. tests/harness/peers.sh

old=$(own_address)
printf 'listener 18830 %s\nallow_anonymous true\nmax_queued_messages 0\n' "$old" >"$work/old.conf"
start mosquitto mosquitto -c "$work/old.conf"
start broker 09-mqtt-broker/server --port 0
port=$(port_of broker)
await mosquitto mosquitto_pub -h "$old" -p 18830 -t 'hall/lamp' -r -m on
printf '\000\377\n two lines\n' | mosquitto_pub -h "$old" -p 18830 -t ' a b/灯 \x ' -q 2 -r -s
head -c 70000 /dev/urandom | mosquitto_pub -h "$old" -p 18830 -t large -r -s

# shellcheck disable=SC2016
sed -n '/^```sh$/,/^```$/p' notes/mosquitto.md | grep -v '^```' |
    sed "s/127.0.0.1 -p 1883/$old -p 18830/; s/-p 1884/-p $port/; s/-W 5/-C 3/" >"$work/move.sh"
sh "$work/move.sh"

list() {
    mosquitto_sub -h "$1" -p "$2" -t '#' -C 3 -W 10 -F '%r [%t] %x' | sort
}
list "$old" 18830 >"$work/before"
list 127.0.0.1 "$port" >"$work/after"
[ "$(wc -l <"$work/before")" = 3 ] || fail "mosquitto did not retain the three messages"
cmp "$work/before" "$work/after" || fail "the retained messages differ after the move"
stop broker
stop mosquitto
