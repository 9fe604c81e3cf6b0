#!/bin/sh
# The course's own tools do their jobs on other people's machines: `make diff` and `make help` with
# BusyBox, `make deps` with each package manager, and clangd with no set-up.
. tests/harness/peers.sh

# ---- make diff and make help, with nothing on the PATH but BusyBox and make

mkdir "$work/busybox"
busybox --install -s "$work/busybox"
ln -sf "$(command -v make)" "$work/busybox"
with_busybox() {
    env -i PATH="$work/busybox" "$@" >"$work/busybox.out" 2>"$work/busybox.log" ||
        fail "$* fails with BusyBox"
    [ ! -s "$work/busybox.log" ] || fail "$* complains with BusyBox"
}

with_busybox make help
grep -q '^diff ' "$work/busybox.out" || fail "make help does not list diff"
with_busybox make diff STAGE=03
grep -q '^+.* poll(' "$work/busybox.out" || fail "make diff STAGE=03 does not show the call to poll"
with_busybox make diff STAGE=09
grep -q '^Unchanged: .*/reactor' "$work/busybox.out" || fail "make diff STAGE=09 omits the reactor"
! grep '^Only in .*: reactor/' "$work/busybox.out" || fail "make diff lists the reactor as removed"

# ---- make clean, in a copy of the Makefiles, where a folder's name has a space in it

mkdir -p "$work/top"
cp --parents Makefile tests/Makefile tests/learn/rules.mk notes/experiments/Makefile "$work/top"
with_busybox make -C "$work/top" clean
(cd "$work/top" && mkdir -p workspace build/exercises 'build/old workspace')
with_busybox make -C "$work/top" clean
[ -d "$work/top/workspace" ] || fail "make clean removed the workspace"
[ "$(ls "$work/top/build")" = exercises ] || fail "make clean did not leave just build/exercises"

# ---- make deps, with stand-ins that write down how they were called

# stand_in NAME BODY
stand_in() {
    printf '#!/bin/sh\n%s\n' "$2" >"$work/stand-ins/$1"
    chmod +x "$work/stand-ins/$1"
}

# deps_with MANAGER STATUS: runs it as an ordinary user would, whose manager ends with that status.
deps_with() {
    rm -rf "$work/stand-ins" && mkdir "$work/stand-ins"
    stand_in id 'echo 1000'
    stand_in sudo 'printf "sudo "; exec "$@"'
    stand_in "$1" "echo $1 \"\$@\"; exit $2"
    PATH=$work/stand-ins tests/course/deps.sh install >"$work/deps.log" 2>&1
}

for wanted in 'apt-get install .* libcriterion-dev' 'dnf install .* criterion-devel' \
    'apk add criterion-dev.*' 'pacman -S .* criterion'; do
    deps_with "${wanted%% *}" 0 || fail "make deps fails with ${wanted%% *}"
    grep -qx "sudo $wanted" "$work/deps.log" || fail "make deps did not run: sudo $wanted"
done
for manager in dnf unknown; do
    ! deps_with $manager 1 || fail "make deps passes, though $manager installed nothing"
    grep -q notes/setup.md "$work/deps.log" || fail "make deps fails with $manager, and names no cure"
done

# ---- clangd, on the file of each folder that has the most includes

find 0[1-9]-* tests notes \( -name build -o -name steps \) -prune -o -name '*.c' -print0 |
    xargs -0 grep -c '^#include "' | sort -t: -k2,2nr | cut -d: -f1 |
    awk '{ folder = $0; sub(/[^\/]*$/, "", folder); sub(/^0[2-7].*(exercises|protocol|support).*/, "", folder) }
        !seen[folder]++' >"$work/sources"
# shellcheck disable=SC2016
xargs -n 1 -P "$(nproc)" sh -c 'clangd --check="$0" --check-lines=1 2>&1 |
    grep -E "pp_file_not_found|config error|not found" | sed "s|^|$0: |"' <"$work/sources" >"$work/clangd.log"
[ ! -s "$work/clangd.log" ] || fail "clangd does not find every header; mend .clangd"
