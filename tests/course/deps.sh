#!/bin/sh
# Behind `make deps`: gets Criterion from this machine's package manager.
#   deps.sh install    installs it
#   deps.sh say        prints the one line that would
set -eu

has() {
    command -v "$1" >/dev/null
}

if [ "$(id -u)" = 0 ]; then
    as_root=
elif has doas && ! has sudo; then
    as_root='doas '
else
    as_root='sudo '
fi

by_hand='notes/setup.md says how to build it from source.'
refresh=:
if has apt-get; then
    refresh="${as_root}apt-get update -qq"
    install='apt-get install -y -qq --no-install-recommends libcriterion-dev'
elif has dnf; then
    install='dnf install -y criterion-devel'
elif has apk; then
    install='apk add criterion-dev linux-headers'
elif has pacman; then
    install='pacman -S --needed --noconfirm criterion'
else
    echo "The tests need Criterion, and there is no apt-get, dnf, apk or pacman here. $by_hand" >&2
    exit 1
fi

if [ "$1" = say ]; then
    echo "The tests need Criterion: $as_root$install" >&2
    exit
fi
# One unreachable source fails the refresh, and Criterion may well come from another.
$refresh || true
# shellcheck disable=SC2086
if ! $as_root$install; then
    echo "'$as_root$install' failed. If your system has no such package, $by_hand" >&2
    exit 1
fi
