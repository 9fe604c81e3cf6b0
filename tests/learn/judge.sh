#!/bin/sh
# Marks a program by the steps' checks. It changes nothing in the program's folder.
#   judge.sh prepare STEP        builds the checks, up to that step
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
    prepare_checks "$@"
    exit
fi

status=0
keep_going=yes
if compile "$folder" address >&2; then
    run_checks "$folder" "$step" "$@"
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
