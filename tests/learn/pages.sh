# shellcheck shell=sh disable=SC2154
# What learn.sh shows: pages, hints and progress. It reads that script's $step, $work and $with_work.

rule() {
    echo ------------------------------------------------------------------------------------------
}

# The page's translation, if the locale is Chinese and there is one; or else the page.
localized() {
    case ${LC_ALL:-${LC_MESSAGES:-${LANG:-}}} in
    zh*) [ ! -f "${1%.md}.zh.md" ] || set -- "${1%.md}.zh.md" ;;
    esac
    echo "$1"
}

# Markdown for a terminal: no comments, no line that is only the link to another language, code
# indented where it was fenced, and each link's path starting at the top folder.
plain_text() {
    awk -v folder="${1%/*}" '
        { sub(/\r$/, "") }
        /^```/ { code = !code; next }
        code { print "    " $0; blank = 0; next }
        /^<!--.*-->$/ || /^\[[^]]*\]\((README|hints)(\.zh)?\.md\)$/ { next }
        $0 == "" { if (!blank++) print; next }
        {
            blank = 0
            gsub(/\]\(\.\.\/\.\.\/\.\.\//, "](")
            gsub(/\]\(\.\.\/\.\.\//, "](" substr(folder, 1, index(folder, "/")))
            print
        }' "$1"
}

show_page() {
    rule
    plain_text "$(localized "$1")"
}

# A check's words stay English, but the pages that it points to are in the student's language.
show_verdict() {
    script=
    pages=$(sed -n -e 's/^Lesson: \([^ ]*\.md\)$/\1/p' -e 's/^This bug: \([^ ]*\.md\)#.*/\1/p' "$1")
    for page in $pages; do
        script="$script s|: $page|: $(localized "$page")|;"
    done
    sed "$script" "$1"
}

show_progress() {
    steps_before "$step" | awk -v total="$(echo "$STEPS" | wc -l)" 'END {
        for (i = 0; i < total; i++) bar = bar (i < NR ? "#" : ".")
        printf "[%s] %d of %d\n", bar, NR, total }'
}

show_directions() {
    if [ "$step" != end ]; then
        echo "  The page:       $(localized "$(folder_of "$step")/README.md")"
        [ -z "$with_work" ] || printf '  Your folder:    %s, where the pages say workspace\n' "$work"
        printf '  For a hint:     make hint%s\n' "$with_work"
    fi
    printf '  To check:       make learn%s\n' "$with_work"
    show_progress
}

show_finish() {
    rule
    printf '%s\n' "This is the end of the path: $work holds a broker that survives kill -9." \
        "notes/learn.md says how to run it, and how to measure it beside ours."
    show_progress
}

# A hint is a "## " section of hints.md. After the last comes the solution.
show_hint() {
    folder=$(folder_of "$step")
    page=$(localized "$folder/hints.md")
    count=$(grep -c '^## ' "$page")
    if [ "$1" -le "$count" ]; then
        printf 'Step %s, hint %s of %s:\n%s\n' "$step" "$1" "$count" "$(plain_text "$page" |
            awk -v wanted="$1" '/^## / { section++; next } section == wanted')"
        [ "$1" -lt "$count" ] && next='another hint' || next='the solution'
        printf '\nFor %s: make hint%s\n' "$next" "$with_work"
        return
    fi
    echo "Step $step, the solution. It is a diff of our program: - marks a line that goes, and + one"
    echo "that comes. Yours may differ, so carry the idea over by hand. The hints are in $page."
    echo
    cat "$folder/solution.patch"
    after=$(step_after "$step")
    printf '\nTo go on from our program, in a new folder: make learn STEP=%s WORK=from-%s\n' \
        "$after" "$after"
}

# The steps before the one that the student began at were given to them, not done by them.
show_steps() {
    state=given
    stage=
    echo "$STEPS" | while read -r id folder; do
        [ "$stage" = "${folder%%/*}" ] || { stage=${folder%%/*} && echo "$stage"; }
        [ "$id" != "${began:-01.1}" ] || state='done'
        [ "$id" != "$step" ] || state=next
        printf '  %-6s %-6s %s\n' "$state" "$id" \
            "$(sed -n '1{s/：/: /; s/^[^:]*: //p;}' "$(localized "$folder/README.md")")"
        [ "$state" != next ] || state=
    done
    show_progress
    printf 'To go on: make learn%s\n' "$with_work"
}
