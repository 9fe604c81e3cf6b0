#!/bin/sh
# Lets a maintainer change the reference program with git. README.md here shows how.
#   history.sh export FOLDER   makes a repository there, with one commit for each step
#   history.sh import FOLDER   writes each step's solution.patch and given/ from such a repository
# A commit's subject begins with its step's id. "04.3 given" adds that step's ready-made files.
set -eu
[ $# = 2 ] || { echo "usage: $0 export|import FOLDER" >&2 && exit 2; }
history=$(realpath -m -- "$2")
cd "$(dirname "$0")/../.."
. tests/learn/path.sh

commit() {
    git -C "$history" add -A
    git -C "$history" -c user.name=ninestep -c user.email=ninestep@localhost commit -q -m "$1"
}

export_history() {
    mkdir "$history"
    git init -q "$history"
    echo /server >>"$history/.git/info/exclude"
    add_files tests/learn/start "$history" >/dev/null
    commit start
    for id in $(steps_before end); do
        [ -z "$(add_files "$(folder_of "$id")/given" "$history")" ] || commit "$id given"
        apply_solution "$id" "$history"
        commit "$id $(title_of "$id")"
    done
}

# copy_added COMMIT FOLDER: makes the folder hold just the files that the commit added.
copy_added() {
    rm -rf "$2"
    mkdir "$2"
    for file in $(git -C "$history" diff-tree -r --root --no-commit-id --name-only "$1"); do
        git -C "$history" show "$1:$file" >"$2/$file"
    done
}

import_history() {
    git -C "$history" log --reverse --format='%H %s' | while read -r commit id rest; do
        folder=$(folder_of "$id")
        if [ "$id" = start ]; then
            copy_added "$commit" tests/learn/start
        elif [ -z "$folder" ]; then
            echo "The commit '$id $rest' names no step that has a folder." >&2
            exit 1
        elif [ "$rest" = given ]; then
            copy_added "$commit" "$folder/given"
        else
            git -C "$history" diff-tree -p --patience --no-commit-id "$commit" |
                sed -E '/^(diff --git|index|new file mode) /d' >"$folder/solution.patch"
        fi
    done
}

case $1 in
export | import) "$1_history" ;;
*) echo "usage: $0 export|import FOLDER" >&2 && exit 2 ;;
esac
