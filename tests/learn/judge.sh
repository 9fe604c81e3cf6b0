#!/bin/sh
# Marks a program by the steps' checks. It changes nothing in the program's folder.
#   judge.sh prepare STEP        builds the checks, and fails if there is no such step
#   judge.sh judge STEP FOLDER   prints "pass" or "FAIL", the id and the title for each of them
# The causes go to stderr. Exit status: 0 all passed, 1 some failed, 2 bad usage, 3 it does not build.
set -eu
case ${3:-/} in /*) folder=${3:-} ;; *) folder=$PWD/$3 ;; esac
cd "$(dirname "$0")/../.."
. tests/learn/path.sh
. tests/learn/checker.sh

step=$(parse_step "${2:-}")
steps="$(steps_before "$step") ${step#end}"
# shellcheck disable=SC2086
set -- "$1" $steps
command=$1
shift

if [ "$command" = prepare ]; then
    # shellcheck disable=SC2046
    prepare_checks $(steps_before end)
    exit
fi

any_failed() {
    [ -e "$scratch/stop" ]
}

# A student who has worked ahead may have replaced a mechanism that this step's checks look for. Such
# a program earns every mark if it passes all the steps that its .progress claims.
forgive_if_ahead() {
    claimed=$(parse_step "$(awk '{ print $1; exit }' "$folder/.progress" | tr -d '\r')") || return 0
    passed=$(steps_before "$claimed")
    [ "$(echo "$passed" | wc -l)" -gt $# ] || return 0
    mkdir "$scratch/first"
    mv "$scratch"/*.out "$scratch"/*.failed "$scratch/stop" "$scratch/first"
    # shellcheck disable=SC2086
    keep_going='' run_checks "$folder" "$(echo "$passed" | tail -n 1)" $passed
    any_failed || return 0
    rm "$scratch"/*.out "$scratch"/*.failed
    mv "$scratch"/first/* "$scratch"
}

status=0
keep_going=yes
if compile "$folder" address >&2; then
    run_checks "$folder" "$step" "$@"
    if any_failed && [ -f "$folder/.progress" ]; then forgive_if_ahead "$@" 2>/dev/null; fi
else
    status=3
fi
for id; do
    if [ $status = 3 ]; then
        verdict=FAIL
    elif has_failed "$id"; then
        verdict=FAIL
        status=1
    else
        verdict=pass
    fi
    echo "$verdict $id $(title_of "$id")"
    [ ! -s "$scratch/$id.out" ] || { echo "Step $id:" && cat "$scratch/$id.out" && echo; } >&2
done
exit $status
