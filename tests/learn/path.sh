# shellcheck shell=sh
# The path of steps, and the reference program at each of them. Source it in the top folder.
# A step's id, such as 04.2, comes from its folder: 04-epoll-lt/steps/02-subscribe.

# One line for each step, in order: its id and its folder.
STEPS=$(printf '%s\n' 0[1-9]-*/steps/[0-9][0-9]-*/ | sed -E 's|^((..)-.*/0?([0-9]+)-[^/]*)/$|\2.\3 \1|')

# Prints nothing if there is no such step. Ids are compared as text, since 09.1 is not 09.10.
folder_of() {
    echo "$STEPS" | awk -v id="$1" '$1 "" == id "" { print $2 }'
}

title_of() {
    sed -n '1s/^# Step [0-9.]*: //p' "$(folder_of "$1")/README.md"
}

# The ids that come before this one. All of them come before "end".
steps_before() {
    echo "$STEPS" | awk -v id="$1" '$1 "" == id "" { exit } { print $1 }'
}

step_after() {
    echo "$STEPS" | awk -v id="$1" 'found { after = $1; exit } { found = $1 "" == id "" }
        END { print after == "" ? "end" : after }'
}

# Prints the id that a user means by 04.2, 4.2, 04.02, 04 (its first step) or end; or else fails.
parse_step() {
    parsed=$(printf '%s\n' "$1" | sed -E 's/^[0-9]+$/&.1/; s/^0*([1-9])\.0*([0-9]+)$/0\1.\2/')
    if [ "$parsed" != end ] && [ -z "$(folder_of "$parsed")" ]; then
        echo "There is no step '$1'. A step looks like 04.2, and 'make steps' lists them." >&2
        return 2
    fi
    echo "$parsed"
}

# add_files FROM TO: copies those files of one folder that the other lacks, and names each.
add_files() {
    for file in "$1"/*; do
        [ -f "$file" ] || continue
        if [ ! -e "$2/${file##*/}" ] && [ ! -L "$2/${file##*/}" ]; then
            cp "$file" "$2/"
            chmod u+w "$2/${file##*/}"
            echo "${file##*/}"
        fi
    done
}

apply_solution() {
    patch -s -f -p1 -d "$2" <"$(folder_of "$1")/solution.patch"
}

# write_reference ID FOLDER: fills an empty folder with the reference as it is before that step.
write_reference() {
    add_files tests/learn/start "$2" >/dev/null
    for earlier in $(steps_before "$1"); do
        add_files "$(folder_of "$earlier")/given" "$2" >/dev/null
        apply_solution "$earlier" "$2"
    done
}
