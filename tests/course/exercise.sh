#!/bin/sh
# Behind `make exercise`. tests/course/README.md describes an exercise's folder.
#   exercise.sh STAGE         lists the stage's exercises
#   exercise.sh STAGE NAME    makes the student's copy, or builds and checks it if it is there
# Exit status: 0 started or passed, 1 the check failed, 2 anything else.
set -eu
cd "$(dirname "$0")/../.."
. tests/learn/pages.sh

stage=$1
name=${2:-}
number=${stage%%-*}
exercise=$stage/exercises/$name
copies=${NINESTEP_EXERCISES:-build/exercises}
copy=$copies/$number-$name
again="make exercise STAGE=$number NAME=$name"

list() {
    for task in "$stage"/exercises/*/README.md; do
        printf '  %-18s %s\n' "$(basename "${task%/*}")" "$(sed -n '1s/^# //p' "$(localized "$task")")"
    done
    echo "Start one with: make exercise STAGE=$number NAME=..."
}

# The copy gets its name last, so that a failure leaves no half-made one to be checked.
begin() {
    rm -rf "$copy.new"
    mkdir -p "$copy.new"
    tar -C "$stage" -c --exclude=./build --exclude=./server --exclude=./exercises . |
        tar -C "$copy.new" -x
    # Stage 09 builds against its neighbour's library.
    ln -sfn "$PWD/08-reactor-master-slave" "$copies/08-reactor-master-slave"
    if [ -f "$exercise/break.patch" ] && ! patch -s -f -p1 -d "$copy.new" <"$exercise/break.patch"; then
        echo "Cannot set up this exercise, since $stage has changed: see 'git diff $stage'." >&2
        exit 2
    fi
    mv "$copy.new" "$copy"
    plain_text "$(localized "$exercise/README.md")"
    cat <<END

Your copy is $copy. Delete it to start afresh.
  Build it:      make -C $copy
  Check it:      $again
  The solution:  $exercise/solution.patch
END
}

run_check() {
    if [ -f "$exercise/check.c" ]; then
        make -s "build/plain/checks/$exercise" || exit 2
        NINESTEP_PATIENCE_MS=${NINESTEP_PATIENCE_MS:-5000} "build/plain/checks/$exercise" "$1"
    else
        sh "$exercise/check.sh" "$1"
    fi
}

# The flags for ASan, if this compiler has it and its leak check runs here.
sanitizer() {
    probe=$copy/build/probe
    mkdir -p "$copy/build"
    # shellcheck disable=SC2086
    if echo 'int main(void) { return 0; }' | ${CC:-cc} -fsanitize=address -x c -o "$probe" - 2>/dev/null &&
        "$probe" 2>/dev/null; then
        echo -fsanitize=address -fno-omit-frame-pointer
    else
        echo "AddressSanitizer does not work here, so memory errors and leaks are not checked." >&2
    fi
}

# The checked server is built apart from the student's own, which has no sanitizer. A small
# quarantine keeps ASan's own memory out of the checks that measure the server's.
check() {
    make -s -C "$copy" OUT=build/checked CFLAGS="${CFLAGS:--O0 -g} $(sanitizer)" || exit 2
    export ASAN_OPTIONS=detect_leaks=1:quarantine_size_mb=2 NINESTEP_COPY="$copy"
    if run_check "$copy/build/checked/server"; then
        echo "$name: passed."
    else
        echo "$name: not yet. The task is in $(localized "$exercise/README.md"), and your copy in $copy."
        exit 1
    fi
}

if [ -z "$name" ]; then
    list
elif [ ! -f "$exercise/README.md" ]; then
    { echo "$stage has no exercise '$name'. It has:" && list; } >&2
    exit 2
elif [ -d "$copy" ]; then
    check
else
    begin
fi
