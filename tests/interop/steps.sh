#!/bin/sh
# Walks the path of `make learn`. At each step the reference must build, fail that step's check, and
# pass it and all the earlier ones once the solution is applied. Arguments narrow it to some steps:
#   sh tests/interop/steps.sh 04.2 04.3
. tests/harness/peers.sh
. tests/learn/path.sh

if [ "${1:-}" != --one ]; then
    # shellcheck disable=SC2046
    [ $# -gt 0 ] || set -- $(steps_before end)
    # Built here, so that the runs side by side do not race to build them.
    tests/learn/judge.sh prepare end
    printf '%s\n' "$@" | xargs -n 1 -P "${JOBS:-$((2 * $(nproc)))}" sh "$0" --one
    exit
fi

step=$2
folder=$(folder_of "$step")
export WORK="$work/mine" NINESTEP_REPLAYS="$work/replays" LC_ALL=C

learn() {
    tests/learn/learn.sh learn >"$work/learn.out" 2>&1 || { cat "$work/learn.out" && fail "$step"; }
}

expect() {
    grep -qF "$1" "$work/learn.out" || { cat "$work/learn.out" && fail "$step: $2"; }
}

grep -q "^# Step $step: " "$folder/README.md" || fail "$step: its page's title has another number"
case $(grep -c '^## ' "$folder/hints.md") in 2 | 3) ;; *) fail "$step: it needs 2 or 3 hints" ;; esac

STEP=$step learn
learn
expect "The check wants to see" "the program must build, and fail the check, before the step"
[ -z "${SHOW:-}" ] || cat "$work/learn.out"

apply_solution "$step" "$WORK" || fail "$step: the solution does not apply"
CC="${CC:-cc} -Wconversion -Werror" learn
expect "Step $step passed" "the solution does not pass"
