#!/bin/sh
# Runs a plain program on the harness with a TMPDIR of its own, and then removes its scratch files.
set -eu
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'chmod -R u+rwx "$TMPDIR"; rm -rf "$TMPDIR"' EXIT
trap 'exit 130' INT TERM HUP
"$@"
