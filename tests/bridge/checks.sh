# shellcheck shell=sh disable=SC2154
# What the bridge's scripts in tests/interop share. Source it after harness/peers.sh. In each
# function, BROKER is one word that holds the options of mosquitto's clients for a broker.

# retain BROKER TOPIC TEXT [QOS]: an empty TEXT clears the topic.
retain() {
    # shellcheck disable=SC2086
    mosquitto_pub $1 -r -q "${4:-1}" -t "$2" -m "$3"
}

# retains BROKER TOPIC TEXT: whether a new subscriber gets just this; an empty TEXT means nothing.
# A second filter has a retained message for certain, and so shows where the first one's would be.
retains() {
    retain "$1" probe present 0
    # shellcheck disable=SC2086
    first=$(mosquitto_sub $1 -t "$2" -t probe -C 1 -W 5 -F '%r %p')
    [ "$first" = "1 ${3:-present}" ]
}

converges() {
    await "\"$3\" to be retained on $2 ($1)" retains "$@"
}

# watch NAME BROKER FILTER: collects what a lasting subscriber gets, through restarts of its broker.
watch() {
    # shellcheck disable=SC2086
    await "$1 to subscribe" mosquitto_sub $2 -i "$1" -c -q 1 -t "$3" -E
}

# heard NAME BROKER LINE...: these lines are the next that the subscriber gets, as "TOPIC TEXT".
heard() {
    name=$1
    broker=$2
    shift 2
    start "$name" sh -c "exec mosquitto_sub $broker -i $name -c -q 1 -t none -v"
    await "$name to hear $*" awk "END { exit NR < $# }" "$work/$name.out"
    stop "$name"
    [ "$(cat "$work/$name.out")" = "$(printf '%s\n' "$@")" ] ||
        fail "$name should have heard \"$*\", but heard \"$(cat "$work/$name.out")\""
}

# connections COUNT: waits until the bridge of the broker called edge has connected so many times.
connections() {
    await "the bridge's connection number $1" \
        awk "/bridge: connected/ { n++ } END { exit n < $1 }" "$work/edge.log"
}
