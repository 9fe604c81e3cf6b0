#!/bin/sh
# What a page links to or names exists: links, their headings, and the files and snake_case names in
# backquotes. Arguments name the pages.
. tests/harness/peers.sh

find . \( -name build -o -name .git \) -prune -o -type f ! -name server ! -name ninebench -print |
    sort >"$work/files"
grep -v '\.md$' "$work/files" | xargs grep -IohE '[a-z0-9_]*_[a-z0-9_]*' | sort -u >"$work/names"

# The page without its blocks of code.
prose() {
    awk '/^ *```/ { code = !code; next } !code' "$1"
}

# The anchors that GitHub gives to its headings. The first three patterns are Chinese punctuation.
anchors() {
    prose "$1" | sed -n 's/^##* //p' | tr '[:upper:]' '[:lower:]' |
        LC_ALL=C sed -E 's/\xe3\x80.|\xef\xbc[\x81-\x8f\x9a-\xa0]|\xe2\x80[\x90-\xa7]//g
            s/[^[:alnum:] _\x80-\xff-]//g; s/ /-/g'
}

check_links() {
    prose "$1" | grep -oE '\]\([^) ]+\)' | sed 's/^](//; s/)$//' | grep -vE '^[a-z]+:' |
        while read -r link; do
            case $link in
            '#'*) target=$1 ;;
            *) target=$(dirname "$1")/${link%%#*} ;;
            esac
            if [ ! -e "$target" ]; then
                echo "$1: the link $link leads nowhere"
            elif [ "$link" != "${link#*#}" ] && ! anchors "$target" | grep -qxF "${link#*#}"; then
                echo "$1: the link $link names no heading"
            fi
        done
}

# The words in backquotes, but for those that the page, or the original of a translation, declares to
# be from elsewhere.
quoted_words() {
    sed -n 's/^<!-- from elsewhere: \(.*\) -->$/\1/p' "$1" "$(echo "$1" | sed 's/\.zh\.md$/.md/')" |
        tr ' ' '\n' >"$work/foreign"
    # shellcheck disable=SC2016
    prose "$1" | tr '\n' ' ' | grep -oE '`[^`]+`' | sed 's/`//g; s/()$//; s/^struct //' | sort -u |
        grep -vxFf "$work/foreign"
}

check_names() {
    quoted_words "$1" >"$work/words" || true
    grep -xE '[a-z][a-z0-9]*(_[a-z0-9]+)+' "$work/words" | grep -vxFf "$work/names" |
        sed "s|.*|$1: & is nowhere in the code|"
    grep -xE '[[:alnum:]_][[:alnum:]_./-]*\.(c|h|sh|mk|md|gdb|patch)' "$work/words" |
        while read -r file; do
            grep -q "/$file\$" "$work/files" || echo "$1: there is no file $file"
        done
}

# lessons.sh runs only sh blocks, so a port that an exercise names anywhere else would go untried.
check_exercise() {
    case $1 in */exercises/*) ;; *) return ;; esac
    awk '/^```/ { run = $0 == "```sh" } !run && /127\.0\.0\.1 [0-9]/ {
        print FILENAME ":" FNR ": put this command in an sh block, so that it is run" }' "$1"
}

# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(grep '\.md$' "$work/files")
for page; do
    check_links "$page"
    check_names "$page"
    check_exercise "$page"
done >"$work/faults"
if [ -s "$work/faults" ]; then
    cat "$work/faults" >&2
    fail "mend those pages; tests/course/README.md says how to name what is not ours"
fi
