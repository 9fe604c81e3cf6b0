#!/bin/sh
# Checks the broker's source against the rules in notes/architecture.md, and names each breach.
# Usage: layers.sh [FOLDER], where FOLDER is 09-mqtt-broker or a copy of it.
set -eu
rules=$(cd "$(dirname "$0")" && pwd)/layers.awk
cd "${1:-09-mqtt-broker}"
files=$(find . \( -name build -o -name examples -o -name exercises -o -name steps \) -prune -o \
    -name '*.[ch]' -print | sed 's|^\./||' | sort)
# shellcheck disable=SC2086 # one word for each file
awk -f "$rules" pass=1 $files pass=2 $files
