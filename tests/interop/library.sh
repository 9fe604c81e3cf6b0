#!/bin/sh
# The access layer example builds outside the checkout from the installed files alone, and loses no
# acknowledged message when it is killed under load. The installed headers are valid C++ too.
. tests/harness/peers.sh

env -u MAKEFLAGS -u MAKELEVEL make -s install PREFIX="$work/prefix" >"$work/install.log" 2>&1 ||
    fail "make install failed"
cd "$work"
export PKG_CONFIG_LIBDIR="$work/prefix/lib/pkgconfig"
flags=$(pkg-config --cflags --libs ninemq)

# shellcheck disable=SC2086
cc -Wall -Wextra -Werror -o access_layer prefix/share/doc/ninestep/access_layer.c $flags
[ -z "$(nm -g --defined-only prefix/lib/libninemq.a | awk 'NF == 3 && $3 !~ /^(ninemq_|__x86)/')" ] ||
    fail "libninemq.a exports names that could clash with a program's own"

# One C++ program on both libraries.
{
    echo '#include <ninemq.h>'
    for header in prefix/include/ninestep/reactor/*.h; do echo "#include <reactor/${header##*/}>"; done
    echo 'int main() { ninemq_log("one"); reactor_log("two"); }'
} >both.cpp
# shellcheck disable=SC2046
c++ -Wall -Werror -o both both.cpp $(pkg-config --cflags --libs ninemq ninestep-reactor)
[ "$(./both 2>&1 | grep -c 'one\|two')" = 2 ] || fail "the C++ program did not log"

devices="a b c d"
# shellcheck disable=SC2094 # the file has the name of the variable
for device in $devices; do echo "$device token-$device"; done >devices

# Sends the numbers from 1 up. Each is its own packet id, which -d prints with its PUBACK.
publish() {
    exec stdbuf -oL mosquitto_pub -h 127.0.0.1 -p "$port" -u "$1" -P "token-$1" -d -q 1 -l \
        -t "up/$round/$1" <numbers
}

acknowledged() {
    sed -n "s|.* received PUBACK (Mid: \([0-9]*\),.*|up/$round/$1 \1|p" "$work/$1.out"
}

has_many() {
    [ "$(acknowledged "$1" | wc -l)" -ge 50 ]
}

seq 20000 >numbers
for round in 1 2 3; do
    start layer ./access_layer --port 0 --devices devices --journal journal
    port=$(port_of layer)
    if mosquitto_pub -h 127.0.0.1 -p "$port" -u a -P token-b -t up/wrong -n 2>/dev/null; then
        fail "a wrong token got in"
    fi
    for device in $devices; do start "$device" publish "$device"; done
    for device in $devices; do await "PUBACKs for $device" has_many "$device"; done
    crash layer
    for device in $devices; do
        crash "$device"
        acknowledged "$device" >>promised
    done
done

sort journal >stored
[ -z "$(sort promised | comm -23 - stored)" ] || fail "acknowledged messages are not in the journal"
echo "all $(wc -l <promised) acknowledged messages were in the journal after three kills"
