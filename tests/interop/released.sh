#!/bin/sh
# The two promises to users of a release: programs written against it still work, and the data that
# its broker stored still opens. The release is built from git's history and compared with today.
. tests/harness/peers.sh

release=0171f6d
old=$work/release
new=$PWD
prefix=$work/installed

# A user's own make, with none of this run's settings.
plain_make() {
    env -u MAKEFLAGS -u MAKELEVEL make -s "$@"
}

# expect_kept WHAT FUNCTION: calls the function with the top folder of the release, and then with
# today's. Each line that it prints for the release, it must print for today as well.
expect_kept() {
    for side in old new; do
        if [ $side = old ]; then "$2" "$old"; else "$2" "$new"; fi >"$work/$side.names"
        sort -u -o "$work/$side.names" "$work/$side.names"
    done
    [ -s "$work/old.names" ] || fail "found none of the release's $1"
    lost=$(comm -23 "$work/old.names" "$work/new.names")
    [ -z "$lost" ] || fail "these released $1 are gone: $lost"
    echo "kept: $(wc -l <"$work/old.names") $1"
}

# ---- Commands

make_targets() {
    plain_make -C "$1" help | cut -d ' ' -f 1
}

# Prints "--sync", and for "--sync always|interval" also "--sync always" and "--sync interval".
flags_in_help() {
    grep -oE -- '--[a-z][a-z0-9-]*( [a-z]+(\|[a-z]+)+)?' |
        awk '{ print $1; for (i = split($2, choices, "|"); i > 0; i--) print $1, choices[i] }'
}

flags() (
    cd "$1"
    for program in 0[1-9]-*/server tests/bench/ninebench; do
        "$program" --help | flags_in_help | sed "s|^|$program |"
    done
)

# Prints a value that suits this flag of the broker, given its placeholder and the rest of its help.
sample_value() {
    case "$2 $3" in
    FILE\ *) echo "$work/empty" ;;
    DIR\ *) echo "$work/unused" ;;
    ORIGIN\ *) echo https://app.example ;;
    ADDR:PORT\ *) echo 127.0.0.1:1 ;;
    PREFIX\ *) echo "$1" ;;
    *'(default off)') echo 0 ;;
    *'(default one for each CPU)') echo 2 ;;
    *'(default '*) echo "$3" | sed 's/.*(default \(.*\))/\1/' ;;
    [A-Z][A-Z]*) echo word ;;
    *) echo true ;;
    esac
}

write_every_setting() {
    : >"$work/empty"
    "$old/09-mqtt-broker/server" --help | sed -n 's/^  --//p' |
        grep -vE '^(config|check-config|add-user|salvage|help|version) ' |
        while read -r key placeholder help; do
            echo "$key $(sample_value "$key" "$placeholder" "$help")"
        done >"$work/every.conf"
}

settings() {
    broker=$1/09-mqtt-broker/server
    # shellcheck disable=SC2046
    {
        "$broker" --check-config --config "$work/every.conf" &&
            "$broker" --check-config $(sed 's/^/--/; s/ /=/' "$work/every.conf") &&
            "$broker" --check-config --config "$old/09-mqtt-broker/packaging/ninemq.conf" \
                --data-dir "$work/unused"
    } >"$work/settings.log" 2>&1 || fail "$broker refuses a released setting"
    cut -d ' ' -f 1 "$work/every.conf"
}

# ---- What programs read from the broker and from ninebench

# Prints each field's path and type, such as "loops.[].name string".
json_fields() {
    jq -r --arg source "$1" 'paths as $path | (getpath($path) | type) as $type |
        select($type != "null") |
        "\($source) \($path | map(if type == "number" then "[]" else . end) | join(".")) \($type)"'
}

# Gives every list on the dashboard a row. The queue of "full" overflows, so drops are announced.
# shellcheck disable=SC2086
populate() {
    mosquitto_sub $client -i worker -u ann -c -q 1 -t "\$share/crew/jobs" -t news -E
    mosquitto_sub $client -i full -u ann -c -q 1 -t bulk -E
    mosquitto_pub $client -q 1 -t jobs -m dig
    mosquitto_pub $client -q 1 -t state -m on -r -V 5 -D publish message-expiry-interval 600
    mosquitto_pub $client -q 1 -t "\$delayed/600/alarm" -m ring
    mosquitto_pub $client -q 1 -t bulk -m "$(printf '%9000s' x)" --repeat 12
}

outputs() {
    start remote "$1/09-mqtt-broker/server" --port 0
    start broker "$1/09-mqtt-broker/server" --port 0 --http-port 0 --sys-interval 1 \
        --data-dir "$(mktemp -d -p "$work")" --max-queue-bytes 64K \
        --bridge-address "127.0.0.1:$(port_of remote)" --bridge-client-id edge --bridge-up up
    client="-h 127.0.0.1 -p $(port_of broker)"
    site=http://127.0.0.1:$(port_of broker 2)
    # shellcheck disable=SC2086
    start sys mosquitto_sub $client -i watcher -u ann -v -t "\$SYS/#"
    await "the counters under \$SYS" grep -q SYS/broker/ "$work/sys.out"
    populate
    await "a drop to be announced" grep -q 'SYS/clients/dropped' "$work/sys.out"
    await "a sample of history" sh -c "curl -fs $site/api/status | jq -e '.history[0]'"

    for route in / /healthz; do
        if curl -fs -o /dev/null "$site$route"; then echo "$route"; fi
    done
    for route in status clients subscriptions queues retained delayed; do
        curl -fs "$site/api/$route" | json_fields "/api/$route"
    done
    curl -fs "$site/metrics" | sed -n 's/="[^"]*"//g; s/^\([a-z][^ ]*\) .*/\1/p; s/^# TYPE //p'
    stop broker
    stop remote
    crash sys
    while read -r topic payload; do
        echo "$topic"
        case $payload in '{'*) echo "$payload" | json_fields "$topic" ;; esac
    done <"$work/sys.out"
}

benchmark_fields() {
    report=$(mktemp -d -p "$work")
    "$1/tests/bench/ninebench" bench --root "$1" --stages 9 --only pairs --connections 4 \
        --time 0.1 --repeat 1 --out "$report" >"$work/ninebench.log" 2>&1 || fail "ninebench failed"
    head -n 1 "$report/results.csv" | tr , '\n'
    json_fields results.json <"$report/results.json"
}

# ---- The reactor library

# Compiles against the installed library, as the release's users do.
build_on_library() {
    # shellcheck disable=SC2046
    cc -std=c11 -Werror "$@" \
        $(PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig pkg-config --cflags --libs ninestep-reactor) \
        2>"$work/cc.log" || fail "this no longer builds on the library: $*"
}

# The headers' constants and macros, by the capital letters in their names.
constants() {
    if [ "$1" = "$old" ]; then folder=$stage; else folder=$prefix/include/ninestep; fi
    cat "$folder"/reactor/*.h | cc -fpreprocessed -dD -E -P -w - | grep -oE '\b[A-Z]+_[A-Z0-9_]+\b'
}

# Declares each released function again, after today's headers, and takes its address. So a changed
# type is a compiler error, and a missing function a linker error.
check_functions() {
    (cd "$stage" && printf '#include "%s"\n' reactor/*.h) >"$work/functions.c"
    cc -D_GNU_SOURCE -I"$stage" -fsyntax-only -aux-info "$work/prototypes" "$work/functions.c"
    sed -n 's|^/\* .*/reactor/[a-z_]*\.h:.* \*/ \(extern .*\)|\1|p' "$work/prototypes" >"$work/declared"
    [ -s "$work/declared" ] || fail "found none of the release's functions"
    {
        cat "$work/declared"
        echo 'void (*const released[])(void) = {'
        sed 's/ (.*//; s/.*[ *]/(void (*)(void))/; s/$/,/' "$work/declared"
        echo '}; int main(void) { return 0; }'
    } >>"$work/functions.c"
    build_on_library -o "$work/functions" "$work/functions.c"
    echo "kept: $(wc -l <"$work/declared") functions of the library"
}

check_programs() {
    rm -r "$stage/reactor" # so that only the installed headers can be found
    build_on_library -I"$stage" -o "$work/server" "$stage"/*.c "$stage"/protocol/*.c "$stage"/support/*.c
    for example in chat client file_server; do
        build_on_library -o "$work/$example" "$stage/examples/$example.c"
    done

    start echo "$work/server" --port 0
    "$work/client" "$(port_of echo)" hello | grep -q hello || fail "the client got no echo"
    stop echo

    start mqtt "$work/server" --port 0 --mode mqtt --threads 2
    start lamp mosquitto_sub -h 127.0.0.1 -p "$(port_of mqtt)" -t hall/lamp
    await "stage 08 to deliver a message" sh -c \
        "mosquitto_pub -h 127.0.0.1 -p $(port_of mqtt) -t hall/lamp -m on && grep -x on $work/lamp.out"
    crash lamp
    stop mqtt

    start chat "$work/chat" --port 0
    printf 'ann\nhello\n' | nc -N -w 20 127.0.0.1 "$(port_of chat)" | grep -qx 'ann: hello' ||
        fail "the chat server did not answer"
    stop chat

    start files env -C "$stage" "$work/file_server" --port 0
    echo server.c | nc -N -w 20 127.0.0.1 "$(port_of files)" | tail -c "$(wc -c <"$stage/server.c")" |
        cmp -s - "$stage/server.c" || fail "the file server did not send its file"
    stop files
}

# The release queues two messages for a remote broker that is down, and today's bridge sends them.
# shellcheck disable=SC2086
check_bridge_queue() {
    host=$(own_address)
    edge="--port 0 --data-dir $work/edge --bridge-address $host:11883 --bridge-client-id edge"
    start edge "$old/09-mqtt-broker/server" $edge --bridge-up kept --bridge-up dropped
    for queue in kept dropped; do
        mosquitto_pub -h 127.0.0.1 -p "$(port_of edge)" -q 1 -t $queue/t -m $queue
    done
    crash edge
    start remote 09-mqtt-broker/server --bind "$host" --port 11883
    backend="mosquitto_sub -h $host -p 11883 -i backend -c -q 1 -t +/t"
    await "the remote broker" $backend -E
    start edge 09-mqtt-broker/server $edge --bridge-up kept
    [ "$($backend -C 2 -W 20 | sort | xargs)" = "dropped kept" ] ||
        fail "the released bridge's queues did not drain"
    stop edge
    stop remote
}

git cat-file -e "$release^{commit}" 2>/dev/null ||
    fail "this needs a clone whose history has commit $release; try git fetch --unshallow"
mkdir "$old"
git archive $release | tar -x -C "$old"
stage=$old/08-reactor-master-slave
upgrade=build/plain/tests/store/programs/upgrade
{
    plain_make -C "$old" -j "${JOBS:-$(nproc)}" CC=cc CFLAGS=-O0 servers ninebench &&
        plain_make -j "${JOBS:-$(nproc)}" $upgrade && plain_make install PREFIX="$prefix"
} >"$work/make.log" 2>&1 || fail "the build failed"

TMPDIR=$work $upgrade "$old/09-mqtt-broker/server" || fail "a released broker's data was not kept"
check_bridge_queue
expect_kept "make targets" make_targets
expect_kept flags flags
write_every_setting
expect_kept settings settings
expect_kept "routes, JSON fields, metrics and topics" outputs
expect_kept "fields of ninebench's results" benchmark_fields
expect_kept "constants of the library" constants
check_functions
check_programs
