#!/bin/sh
# Behind `make check` and `make mark`: check.sh STAGE SERVER PATTERN FOLDER
# Run it in the top folder, after `make check-tools`. An empty SERVER is the stage's own. The marks
# go to stdout, and the result files and replays to FOLDER. It exits 0 if every test passed.
set -eu

# In `make check TO=~/out`, zsh and dash leave the tilde as it is.
case $2 in \~/*) set -- "$1" "$HOME/${2#??}" "$3" "$4" ;; esac
case $4 in \~/*) set -- "$1" "$2" "$3" "$HOME/${4#??}" ;; esac

export NINESTEP_RUN="$1" NINESTEP_SERVER="$2" NINESTEP_RESULTS="$4"
tools=build/${NINESTEP_VARIANT:-plain}/tests/blackbox

# Nothing that an earlier run left may be taken for this one's.
mkdir -p -- "$4"
rm -f -- "$4/results.tsv" "$4/junit.xml" "$4/results.json" \
    "$4"/replays/*/replay.html "$4"/replays/*/trace.json
rmdir -- "$4"/replays/*/ "$4/replays" 2>/dev/null || :

tests/harness/in-scratch.sh "$tools/programs/start" "$1" "$4"
exec tests/harness/run-suite.sh "$tools/runner" "$3"
