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
for room in $(seq 200); do
    mosquitto_pub -h "$old" -p 18830 -t "room/$room" -q 1 -r -m "$room"
done

# A device runs on. Its messages at QoS 0 overtake the retained ones that wait for a PUBACK.
start device mosquitto_pub -h "$old" -p 18830 -t live -m 1 --repeat 100000000 --repeat-delay 0.0001
await "the device" mosquitto_sub -h "$old" -p 18830 -t live -C 1 -W 1

# shellcheck disable=SC2016
sed -n '/^```sh$/,/^```$/p' notes/mosquitto.md | grep -v '^```' |
    sed "s/127.0.0.1 -p 1883/$old -p 18830/; s/-p 1884/-p $port/" >"$work/move.sh"
(cd "$work" && sh move.sh)
crash device

list() {
    mosquitto_sub -h "$1" -p "$2" -t '#' -C 203 -W 10 -F '%r [%t] %x' | sort
}
list "$old" 18830 >"$work/before"
list 127.0.0.1 "$port" >"$work/after"
[ "$(wc -l <"$work/before")" = 203 ] || fail "mosquitto did not retain every message"
cmp "$work/before" "$work/after" || fail "the retained messages differ after the move"
[ -z "$(mosquitto_sub -h 127.0.0.1 -p "$port" -t live -W 1 2>/dev/null)" ] ||
    fail "a live message was retained"
stop broker
stop mosquitto
