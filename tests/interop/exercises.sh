#!/bin/sh
# Every exercise's check fails on the student's fresh copy, and passes once the solution is applied.
# Arguments narrow it: sh tests/interop/exercises.sh 05-epoll-et/exercises/one-read
. tests/harness/peers.sh

if [ $# = 0 ]; then
    for stage in 0[1-9]-*; do
        set -- "$stage"/exercises/*/README.md
        [ $# -ge 2 ] || fail "$stage: a stage needs at least two exercises"
    done
    for classic in one-read epollout-spin emfile-spin unordered evicted-device; do
        set -- 0[1-9]-*/exercises/"$classic"/break.patch
        [ -f "$1" ] || fail "no exercise reproduces the classic bug $classic"
    done
    set -- 0[1-9]-*/exercises/*
fi
if [ $# -gt 1 ]; then
    # Built here, so that the runs side by side do not race for the harness's objects.
    for folder; do
        [ ! -f "$folder/check.c" ] || echo "build/plain/checks/$folder"
    done | xargs -r make -s
    printf '%s\n' "$@" | xargs -n 1 -P "$(nproc)" sh "$0"
    exit
fi

folder=${1%/}
stage=${folder%%/*}
name=${folder##*/}
export NINESTEP_EXERCISES="$work" CFLAGS='-O0 -Werror'

# attempt PATIENCE STATUS
attempt() {
    status=0
    NINESTEP_PATIENCE_MS=$1 tests/course/exercise.sh "$stage" "$name" >"$work/exercise.log" 2>&1 ||
        status=$?
    [ $status = "$2" ]
}

grep -q "$name" "$stage/README.md" || fail "$folder: its lesson does not mention it"
attempt 0 0 || fail "$folder: it does not start"
attempt 3000 1 || fail "$folder: the copy must build, and fail its check"
patch -s -f -p1 -d "$work/${stage%%-*}-$name" <"$folder/solution.patch" ||
    fail "$folder: the solution does not apply"
attempt 20000 0 || fail "$folder: the solution does not pass"

if [ "$name" = shout ]; then
    sed -i '/^    byte_buf_release(buf);$/d' "$work/08-shout/server.c"
    attempt 20000 1 || fail "$folder: a solution that leaks its buffers passes"
    grep -q 'byte_buf_new' "$work/exercise.log" || fail "$folder: the leak's source is not shown"
fi
