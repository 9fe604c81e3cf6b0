#!/bin/sh
# Behind `make learn`, `make hint` and `make steps`, whose WORK, STEP and WATCH it takes from the
# environment. In the student's folder it only ever adds files, and keeps the one called .progress.
# "Not yet" is no error, so the exit status is 0 unless the command itself could not be carried out.
set -eu
case $1 in prepare | judge) exec "$(dirname "$0")/judge.sh" "$@" ;; esac
cd "$(dirname "$0")/../.."
. tests/learn/path.sh
. tests/learn/checker.sh
. tests/learn/pages.sh

work=${WORK:-workspace}
case $work in
\~/*) work=$HOME/${work#??} ;;
-*) work=./$work ;;
esac
[ "$work" = / ] || work=${work%/}
case $work in
workspace) with_work= ;;
*[!A-Za-z0-9_./-]*) with_work=" WORK='$work'" ;;
*) with_work=" WORK=$work" ;;
esac

refuse() {
    printf '%s\n' "$@" >&2
    exit 2
}

# .progress is one line: the present step, the hints given for it, and the step that they began at.
load_progress() {
    read -r step hints began <<END
$(tr -d '\r' <"$work/.progress")
END
    case $hints in '' | *[!0-9]*) hints=0 ;; esac
    step=$(parse_step "$step" 2>/dev/null) ||
        refuse "$work/.progress names no step. Write the step that you are at in it, such as 04.2."
}

save_progress() {
    echo "$step $hints ${began:-01.1}" >"$work/.progress.new"
    mv "$work/.progress.new" "$work/.progress"
}

# Puts the step's ready-made files in the folder, and shows its page.
arrive() {
    hints=0
    if [ "$step" = end ]; then
        save_progress
        show_finish
        return
    fi
    given=$(folder_of "$step")/given
    added=$(add_files "$given" "$work")
    save_progress
    show_page "$(folder_of "$step")/README.md"
    rule
    for file in "$given"/*; do
        if echo "$added" | grep -qxF "${file##*/}"; then
            printf 'Ready-made, and now in your folder: %s\n' "$work/${file##*/}"
        elif [ -f "$file" ] && ! cmp -s "$file" "$work/${file##*/}"; then
            echo "You have a ${file##*/} of your own, which stays. The page speaks of $file."
        fi
    done
    echo "Step $step is not yet done: it is your turn."
    show_directions
}

# `make clean` empties build/, and the course's own folders must stay as they are.
check_place() {
    case $(realpath -m -- "$work")/ in
    "$(pwd -P)"/ | "$(pwd -P)"/build/* | "$(pwd -P)"/tests/* | "$(pwd -P)"/0[1-9]-*)
        refuse "$work belongs to the course, so your work would not be safe there." \
            "Choose another folder, as in: make learn WORK=mine"
        ;;
    esac
    [ ! -e "$work" ] || [ -d "$work" ] || refuse "$work is a file. WORK names a folder."
}

has_files() {
    [ -d "$work" ] && [ -n "$(find "$work/" -mindepth 1 -maxdepth 1 ! -name '.*')" ]
}

refuse_to_overwrite() {
    refuse "$work already holds work, which STEP=$1 would replace. Nothing has been changed." \
        "To go on with it:        make learn$with_work" \
        "To start in a new one:   make learn STEP=$1 WORK=from-$1"
}

begin() {
    step=${1:-01.1}
    began=$step
    check_place
    [ -z "$1" ] || ! has_files || refuse_to_overwrite "$1"
    echo "Building the course's tools, which takes a moment the first time."
    prepare_checks
    mkdir "$scratch/reference"
    write_reference "$step" "$scratch/reference"
    mkdir -p "$work"
    add_files "$scratch/reference" "$work" >/dev/null
    printf 'Your program is in %s. Nothing here will overwrite or delete what you write.\n' "$work/"
    arrive
}

not_yet() {
    printf '\n%s\n\n' "$1"
    [ ! -f "${2:-}" ] || { show_verdict "$2" && echo; }
    show_directions
}

# The present step's check goes first, since that is the answer that the student is waiting for.
check() {
    earlier=$(steps_before "$step" | tr '\n' ' ')
    forget_results
    # shellcheck disable=SC2086
    prepare_checks $earlier "$step"
    [ "$step" = end ] || echo "Checking step $step: $(title_of "$step")"
    [ -s $TOOLS/address.flags ] ||
        echo "This compiler has no working AddressSanitizer, so misuse of memory may go unseen."
    if ! compile "$work" address; then
        not_yet "Step $step: not yet. Your program does not build; begin with the first error above."
        return
    fi
    NINESTEP_REPLAYS=${NINESTEP_REPLAYS:-build/learn/$(realpath "$work" | cksum | cut -d ' ' -f 1)}
    export NINESTEP_REPLAYS
    run_checks "$work" "$step" "$step"
    if has_failed "$step"; then
        not_yet "Step $step: not yet." "$scratch/$step.out"
        return
    fi
    # shellcheck disable=SC2086
    run_checks "$work" "$step" $earlier
    for id in $earlier; do
        has_failed "$id" || continue
        not_yet "Step $step: not yet. What step $id taught has stopped working.
That step's page says what is wanted. The cause is most likely in what you have changed
since, so read your present step's page again too." "$scratch/$id.out"
        return
    done
    cat "$scratch"/*.out
    if [ "$step" != end ]; then
        echo "Step $step passed${earlier:+, and so did the steps before it}."
        step=$(step_after "$step")
    else
        echo "Every check passed."
    fi
    arrive
}

fingerprint() {
    cat "$work"/*.[ch] 2>/dev/null | cksum
}

# It compares contents, since notices of a change to a file do not reach every WSL or container.
watch() {
    while :; do
        echo "Waiting for you to save a change. Ctrl-C stops."
        while [ "$(fingerprint)" = "$seen" ]; do sleep 0.5; done
        sleep 0.2
        load_progress
        rule
        check_and_remember
    done
}

# A save during the check must cause another. The files that a new step brings must not.
check_and_remember() {
    seen=$(fingerprint)
    checked=$step
    check
    [ "$step" = "$checked" ] || seen=$(fingerprint)
}

learn() {
    asked=
    [ -z "${STEP:-}" ] || asked=$(parse_step "$STEP")
    if [ -f "$work/.progress" ] && has_files; then
        load_progress
        case $asked in '' | "$step" | "$began") ;; *) refuse_to_overwrite "$asked" ;; esac
        check_and_remember
    else
        begin "$asked"
        seen=$(fingerprint)
    fi
    case ${WATCH:-0} in 0) ;; *) watch ;; esac
}

hint() {
    if [ ! -f "$work/.progress" ]; then
        echo "There is nothing to hint at yet. Begin with: make learn$with_work"
        return
    fi
    load_progress
    if [ "$step" = end ]; then
        echo "You have done every step, so there is no hint left."
        return
    fi
    hints=$((hints + 1))
    save_progress
    show_hint "$hints"
}

steps() {
    step=01.1
    began=
    [ ! -f "$work/.progress" ] || load_progress
    show_steps
}

"$1"
