#!/bin/sh
# Keeps each translation, X.zh.md, true to its original, X.md. README.md here has the rules.
#   translations.sh check [PAGE]...    names each translation that is out of step
#   translations.sh mark PAGE...       records that a translation is up to date
set -eu
export LC_ALL=C

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The page as it reads, whichever editor saved it: no byte order mark, CR or trailing space.
text() {
    sed "1s/^$(printf '\357\273\277')//; s/[[:space:]]*\$//" "$1"
}

# The line that says which version of its original a translation follows.
mark_for() {
    echo "<!-- translated from ${1##*/} at $(text "$1" | sha256sum | cut -c 1-12) -->"
}

# Every line of the page's blocks, fenced or indented, in order. Then the commands and flags that its
# prose has in backquotes, sorted, since a translation may well name them in another order.
code() {
    text "$1" | awk -v prose="$work/prose" '
        BEGIN { printf "" >prose }
        /^ *```/ { fenced = !fenced; print; next }
        fenced { print; next }
        /^    / && (blank || indented) { indented = 1; print; next }
        { blank = $0 == ""; indented = 0; sub(/^ +/, ""); printf "%s ", $0 >prose }'
    # shellcheck disable=SC2016
    grep -oE '`[^`]+`' "$work/prose" | grep -E '^`(make |--)| --?[a-zA-Z]' | sort -u
}

links_to() {
    grep -qF "](${2##*/})" "$1" || echo "$1: it has no link to ${2##*/}"
}

# Prints what is wrong with $page, but for its mark.
faults() {
    if [ ! -f "$original" ]; then
        echo "$page: there is no $original beside it"
        return
    fi
    links_to "$page" "$original"
    links_to "$original" "$page"
    stands_alone && return
    code "$original" >"$work/original"
    code "$page" >"$work/page"
    cmp -s "$work/original" "$work/page" && return
    echo "$page: its commands or code differ from those of $original (- original, + translation):"
    diff -U 0 "$work/original" "$work/page" | sed '1,2d; /^@@/d; s/^/    /'
}

stands_alone() {
    grep -q '^<!-- not a translation: ' "$page"
}

check_mark() {
    if [ ! -f "$original" ] || stands_alone || text "$page" | grep -qxF "$(mark_for "$original")"; then
        return
    fi
    if grep -q '^<!-- translated from ' "$page"; then
        echo "$page: $original has changed since. Update it, and run: make translated PAGE=$page"
    else
        echo "$page: it is not marked as up to date. If it is, run: make translated PAGE=$page"
    fi
}

write_mark() {
    # The substitution drops the blank lines at the end, so that marking again adds none.
    body=$(sed '/^<!-- translated from /d' "$page")
    printf '%s\n\n%s\n' "$body" "$(mark_for "$original")" >"$page"
}

command=$1
shift
if [ $# = 0 ] && [ "$command" = mark ]; then
    echo 'Name the translation: make translated PAGE=01-blocking/README.zh.md' >&2
    exit 2
fi
# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(find . \( -name build -o -name .git -o -name workspace \) -prune -o \
    -name '*.zh.md' -print | cut -c 3- | sort)

status=0
for page; do
    original=${page%.zh.md}.md
    if [ "$page" = "${page%.zh.md}" ] || [ ! -f "$page" ]; then
        found="$page: there is no such translation; one is named like README.zh.md"
    else
        found=$(faults && if [ "$command" = check ]; then check_mark; fi)
    fi
    if [ -n "$found" ]; then
        printf '%s\n' "$found" >&2
        status=1
    elif [ "$command" = mark ]; then
        write_mark
    fi
done
exit $status
