#!/bin/sh
# Follows the lessons as a student with two terminals would, and fails if a command does. It needs
# the fixed ports that they use. tests/course/README.md has the rules. Arguments name pages.
. tests/harness/peers.sh

# A block runs in a process group of its own, so that all that it starts can be ended.
end_group() {
    [ -f "$work/$1.pid" ] || return 0
    kill -s KILL -- "-$(cat "$work/$1.pid")" 2>/dev/null || true
    crash "$1" 2>/dev/null
}
trap 'end_group server; end_group client; finish' EXIT

port_is_free() {
    [ -z "$(ss -Hltn "sport = :$1")" ]
}

stop_server() {
    [ -f "$work/server.pid" ] || return 0
    ports=$(sed -n 's/^listening on .*://p' "$work/server.out")
    end_group server
    for port in $ports; do
        await "port $port to be free" port_is_free "$port"
    done
}

# Writes each sh block to a file named for its first line. The commands that take minutes, or want a
# terminal, have checks of their own; here make only shows that it knows them.
split_blocks() {
    rm -f "$work"/block-*
    awk -v prefix="$work/block-" '
        /^```/ { file = $0 == "```sh" && !skip ? sprintf("%s%05d", prefix, NR + 1) : ""; skip = 0; next }
        /^<!-- not run: / { skip = 1 }
        file {
            sub(/^make (lab|bench|demo|debug|deps|test|check|sanitize|interop|exercise)( |$)/, "MAKEFLAGS=n &")
            print >file
        }' "$1"
}

# An exercise's commands are for the student's copy. Ours is made in $work, and theirs is left alone.
prepare_exercise() {
    folder=${1%/*}
    NINESTEP_EXERCISES=$work tests/course/exercise.sh "${1%%/*}" "${folder##*/}" >/dev/null
    sed -i "s|build/exercises/|$work/|g; s|^make |CFLAGS=-O0 &|" "$work"/block-*
}

run_block() {
    where="$page:$(echo "${1##*-}" | sed 's/^0*//')"
    if tail -n 1 "$1" | grep -E '^make run|/server( |$)' | grep -qvE '&$|--help|--version|SERVER='; then
        stop_server
        start server setsid sh -e "$1"
        await "the server at $where" grep -q '^listening on' "$work/server.out"
    else
        start client setsid timeout 60 sh -e "$1"
        wait "$(cat "$work/client.pid")" || fail "the commands at $where failed"
        end_group client
    fi
}

# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- 0[1-9]-*/README.md $(grep -l '^```sh' 0[1-9]-*/exercises/*/README.md) \
    $(grep -rl --include='*.md' --exclude-dir=build '^<!-- commands are run -->' README.md notes 0[1-9]-*)
for port in 9000 1883 1884 8080; do
    port_is_free $port || fail "something else listens on port $port"
done
for page; do
    # A translation has the commands of its original, or `make lint` fails.
    case $page in *.zh.md) continue ;; esac
    split_blocks "$page"
    case $page in 0*/exercises/*) prepare_exercise "$page" ;; esac
    for block in "$work"/block-*; do
        [ ! -f "$block" ] || run_block "$block"
    done
    stop_server
    rm -f "$work"/*.log
done
