#!/bin/sh
# Shows how a stage's C code differs from that of the stage before it. It works with BusyBox's tools.
set -eu
cd "$(dirname "$0")/../.."

stage=$1
number=${stage%%-*}
if [ "$number" = 01 ]; then
    echo "$stage is the first stage, so all of it is new. Try: make diff STAGE=02"
    exit
fi
before=$(echo 0$((${number#0} - 1))-*)

# GNU's diff can name the function that each change is in.
flags=-uNp
diff $flags /dev/null /dev/null 2>/dev/null || flags=-uN

sources() {
    find "$before" "$stage" \( -name build -o -name exercises -o -name steps -o -name examples \) \
        -prune -o -name '*.[ch]' -print | cut -d/ -f2- | sort -u
}

changes() {
    [ "$number" != 09 ] || echo "Unchanged: $stage builds on $before/reactor, and holds no copy."
    for file in $(sources); do
        if [ -e "$stage/$file" ]; then
            diff $flags "$before/$file" "$stage/$file" || [ $? = 1 ]
        elif [ "${file%%/*}" != reactor ]; then
            echo "Only in $before: $file"
        fi
    done
}

colour() {
    awk '{ code = /^(\+\+\+|---) / ? 1 : /^\+/ ? 32 : /^-/ ? 31 : /^@@/ ? 36 : 0
           if (code) printf "\033[%dm%s\033[m\n", code, $0; else print }'
}

if [ -t 1 ] && command -v less >/dev/null; then
    changes | colour | LESS=FRX less
else
    changes
fi
