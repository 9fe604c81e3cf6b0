# shellcheck shell=sh
# Builds a student's program and runs steps' checks on it. Source it in the top folder, after
# path.sh. Everything goes in the folder $scratch, and nothing is written beside the sources.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

TOOLS=build/plain/learn

# Builds the checks of these steps, and all that they need.
prepare_checks() {
    targets=$(echo "$STEPS" | awk -v ids=" $* " -v tools=$TOOLS \
        'index(ids, " " $1 " ") { print tools "/" $2 }')
    # shellcheck disable=SC2086
    make -s -j"${JOBS:-$(nproc)}" VARIANT=plain learn-tools $targets
}

# compile FOLDER SANITIZER: makes $scratch/SANITIZER/server, where that is "address" or "thread".
compile() {
    flags=$(cat "$TOOLS/$2.flags")
    mkdir -p "$scratch/$2"
    # shellcheck disable=SC2086
    (cd "$1" && ${CC:-cc} -std=c11 -D_GNU_SOURCE -pthread -g -Wall -Wextra \
        -Werror=implicit-function-declaration $flags ./*.c -lm -o "$scratch/$2/server")
}

# The checks that look for data races need a second build, so it is made only for them.
compile_for_races() {
    source_folder=$1
    shift
    [ -s $TOOLS/thread.flags ] && [ ! -f "$scratch/thread/server" ] || return 0
    for each; do
        if grep -q server_start_for_races "$(folder_of "$each")/check.c"; then
            compile "$source_folder" thread 2>/dev/null || true
            return
        fi
    done
}

# run_checks FOLDER CURRENT ID...: runs the checks of these steps side by side, as they apply to a
# program that is at step CURRENT. Each leaves its words in $scratch/ID.out, and makes
# $scratch/ID.failed if it fails. After a failure no more are begun, unless $keep_going is set.
run_checks() {
    source_folder=$1
    current=$2
    shift 2
    compile_for_races "$source_folder" "$@"
    # shellcheck disable=SC2016
    echo "$STEPS" | awk -v ids=" $* " 'index(ids, " " $1 " ")' |
        TMPDIR=$scratch CURRENT=$current TOOLS=$TOOLS KEEP_GOING=${keep_going:-} \
            NINESTEP_PATIENCE_MS=${NINESTEP_PATIENCE_MS:-5000} xargs -r -n 2 -P 6 sh -c '
        [ -n "$KEEP_GOING" ] || [ ! -e "$TMPDIR/stop" ] || exit 0
        "$TOOLS/$1" "$0" "$CURRENT" "$TMPDIR" >"$TMPDIR/$0.out" 2>&1 ||
            touch "$TMPDIR/$0.failed" "$TMPDIR/stop"'
}

has_failed() {
    [ -e "$scratch/$1.failed" ]
}

forget_results() {
    rm -rf "${scratch:?}"/*
}
