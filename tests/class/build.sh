#!/bin/sh
# Builds a copy of a student's folder, and leaves the program as PLACE/server: build.sh FOLDER PLACE
# The last line of a failure is its reason.
set -eu
export LC_ALL=C
unset MAKEFLAGS MAKELEVEL MFLAGS STAGE STEP CLASS TO WEIGHTS JOBS LIMIT

give_up() {
    echo "$1"
    exit 1
}

cp -R "$1/." "$2/work" || give_up "its folder cannot be copied"
chmod -R u+rwX "$2/work"
ln -s "$PWD/08-reactor-master-slave" "$2/" # a copy of stage 09 builds against its neighbour
cd "$2/work"

# A program that came ready-built would prove nothing about the source.
built_programs() {
    find . -type f -perm -u+x -exec sh -c 'for file; do [ "$(head -c 4 "$file" | tail -c 3)" != ELF ] ||
        echo "$file"; done' sh {} +
}
built_programs | while IFS= read -r program; do rm "$program"; done
find . -type f \( -name server -o -name '*.o' -o -name '._*' \) -delete

if [ -f Makefile ] || [ -f makefile ] || [ -f GNUmakefile ]; then
    make || give_up "it does not build"
else
    [ -n "$(find . -name '*.c')" ] || give_up "it has no Makefile and no .c file"
    find . -name '*.c' ! -path '*/exercises/*' ! -path '*/steps/*' -exec \
        sh -c "${CC:-cc}"' -O2 -g -D_GNU_SOURCE -pthread -I. -o server "$@" -lm' sh {} + ||
        give_up "it does not build"
fi

program=./server
[ -f $program ] || program=$(built_programs)
[ -f "$program" ] || give_up "its Makefile builds no program called server"
ln -s "$PWD/$program" "$2/server"
