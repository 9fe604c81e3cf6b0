#!/bin/sh
# All nine servers and ninebench build without a warning for other compilers, C libraries and
# processors, and work there. One data folder goes from each machine's broker to the next.
# Arguments narrow it: sh tests/interop/machines.sh musl arm32
. tests/harness/peers.sh

[ $# -gt 0 ] || set -- clang musl x86-32 arm32 arm64

# An emulator has memory, threads and CPU time of its own, so the tests that measure those are left
# out. So are the slowest, and those that need a preloaded library.
stage_tests='@(mqtt/*|echo/@(many_clients|a_half_close|signals)*|survival/@(a_packet|hundreds|a_malformed)*)'
broker_tests='@(qos|session|properties|subscribe)/*'

# Sets a machine's compiler, the folder that it builds in, and the words that run a program there.
describe() {
    case $1 in
    clang) compiler=clang emulator= ;;
    musl) compiler=musl-gcc emulator= ;;
    x86-32)
        # A 64-bit x86 kernel runs these itself. Debian 12's qemu-i386 would not do: after a signal
        # handler returns, it gives the thread another thread's thread-local variables.
        compiler='i686-linux-gnu-gcc -Wno-psabi' # it would note a change since gcc 11 in each file
        emulator='/usr/i686-linux-gnu/lib/ld-linux.so.2 --library-path /usr/i686-linux-gnu/lib'
        ;;
    arm32) describe_cross arm-linux-gnueabihf qemu-arm ;;
    arm64) describe_cross aarch64-linux-gnu qemu-aarch64 ;;
    *) fail "the machines are clang, musl, x86-32, arm32 and arm64" ;;
    esac
    out=$work/build/$1
}

describe_cross() {
    compiler=$1-gcc
    emulator="$2 -L /usr/$1 -E LD_LIBRARY_PATH=/usr/$1/lib"
}

# A makefile of two lines lets make share the CPUs among the ten folders.
build() {
    folders=$(echo 0[1-9]-* tests/bench)
    printf '%s\n' ".PHONY: $folders" "$folders: ; \$(MAKE) -C \$@ OUT=$out/\$@" >"$work/Makefile"
    # shellcheck disable=SC2086
    MAKEFLAGS='' make -s -j"$(nproc)" -f "$work/Makefile" $folders CC="$compiler" \
        CFLAGS='-O0 -Wconversion -Werror' || fail "$machine: the build failed"
}

# A program is started by its path, so each gets a script that puts the emulator in front. The
# tests' recorder is built for this machine alone, so the script keeps it out.
wrap_programs() {
    for program in 0[1-9]-* tests/bench; do
        case $program in 0*) program=$program/server ;; *) program=$program/ninebench ;; esac
        mkdir -p "$top/${program%/*}"
        printf '#!/bin/sh\nunset LD_PRELOAD\nexec %s "%s" "$@"\n' "$emulator" "$out/$program" \
            >"$top/$program"
        chmod +x "$top/$program"
    done
}

# start_tests SUITE STAGE PATTERN
start_tests() {
    start "$1-$2" env NINESTEP_SERVER="$top/$2/server" NINESTEP_RUN="${2%%-*}" TEST_JOBS=2 \
        tests/harness/run-suite.sh "build/plain/tests/$1/runner" "$3"
}

# await_tests SUITE STAGE
await_tests() {
    if ! wait "$(cat "$work/$1-$2.pid")"; then
        cat "$work/$1-$2.out" "$work/$1-$2.log" >&2
        rm "$work/$1-$2".*
        fail "$machine: $2 fails the $1 tests"
    fi
    rm "$work/$1-$2".*
}

# The tests mostly wait, so the nine stages take them side by side.
test_servers() {
    for stage in 0[1-9]-*; do start_tests blackbox "$stage" "$stage_tests"; done
    for stage in 0[1-9]-*; do await_tests blackbox "$stage"; done
    start_tests broker 09-mqtt-broker "$broker_tests"
    await_tests broker 09-mqtt-broker
}

test_bench() {
    "$top/tests/bench/ninebench" bench --root "$top" --out "$work/bench" --stages 9 --threads 2 \
        --only bulk,pairs,fan-out --connections 4 --qos 2 --rate 200 --time 0.1 --repeat 1 \
        --generator-threads 2 --patience 20 >"$work/bench.log" 2>&1 || fail "$machine: ninebench fails"
    rm "$work/bench.log"
}

# ---- The data folder. Each broker adds four kinds of message to what the others left.

open_folder() {
    start broker "$1" --port 0 --threads 2 --sys-interval 1 --data-dir "$work/data" \
        --password-file "$work/passwords"
    port=$(port_of broker)
}

pub() {
    mosquitto_pub -h 127.0.0.1 -p "$port" -V 5 -u alice -P secret "$@"
}

sub() {
    mosquitto_sub -h 127.0.0.1 -p "$port" -V 5 -u alice -P secret -W 20 "$@"
}

# add_to_folder NAME SERVER
add_to_folder() {
    open_folder "$2"
    [ -f "$work/queued" ] || sub -c -i keeper -x 86400 -q 2 -t 'queued/#' -E
    pub -q 1 -t "queued/$1" -m one -D publish user-property from "$1"
    pub -q 2 -t "queued/$1" -m two -D publish message-expiry-interval 86400
    pub -q 1 -t "retained/$1" -r -m "$1"
    # More milliseconds than a signed 32-bit number holds. It must not come early.
    pub -q 1 -t "\$delayed/4000000/queued/$1" -m 'too early'
    printf '%s\n' "queued/$1 1 one from:$1" "queued/$1 2 two " >>"$work/queued"
    echo "$1" >>"$work/writers"
    crash broker
}

counts_a_delayed_message_from_each() {
    # shellcheck disable=SC2016
    [ "$(sub -t '$SYS/broker/delayed messages/count' -C 1)" = "$(wc -l <"$work/writers")" ]
}

# drain_folder NAME SERVER: takes the queue from a copy, so that the next broker still finds it.
drain_folder() {
    cp -a "$work/data" "$work/kept"
    open_folder "$2"
    [ "$(sub -t 'retained/#' -C "$(wc -l <"$work/writers")" | sort)" = "$(sort "$work/writers")" ] ||
        fail "$1: a retained message is missing"
    await "$1 to count the delayed messages" counts_a_delayed_message_from_each
    sub -c -i keeper -x 86400 -q 2 -t 'queued/#' -F '%t %q %p %P' \
        -C "$(wc -l <"$work/queued")" >"$work/drained" || true
    # Order holds within one QoS, and this stable sort keeps it.
    [ "$(sort -s -k2,2 "$work/drained")" = "$(sort -s -k2,2 "$work/queued")" ] ||
        fail "$1: the queue is not what was stored: $(cat "$work/drained")"
    stop broker
    rm -r "$work/data" && mv "$work/kept" "$work/data"
}

make -s -j"$(nproc)" 09-mqtt-broker check-tools build/plain/tests/broker/runner
# This hash has few rounds, so an emulator can check it in good time.
mosquitto_passwd -c -b "$work/passwords" alice secret
add_to_folder native 09-mqtt-broker/server
for machine; do
    describe "$machine"
    top=$work/$machine
    build
    wrap_programs
    test_servers
    test_bench
    drain_folder "$machine" "$top/09-mqtt-broker/server"
    add_to_folder "$machine" "$top/09-mqtt-broker/server"
done
drain_folder native 09-mqtt-broker/server
