#!/bin/sh
# `make mark` gives each of a class's folders its mark and a reason, whatever they hold, changes
# none of them, and leaves no process behind.
. tests/harness/peers.sh

class="$work/the class"
marks="$work/the marks"

# copy_stage STAGE NAME: hands in our own source, with no Makefile.
copy_stage() {
    mkdir -p "$class/$2"
    cp -R "$1"/*.[ch] "$1/protocol" "$1/support" "$class/$2"
}

# hand_in NAME BODY: a program whose main has this body.
hand_in() {
    mkdir -p "$class/$1"
    printf '#include <stdio.h>\n#include <unistd.h>\nint main(void) { %s }\n' "$2" >"$class/$1/main.c"
}

# has FILE TEXT
has() {
    grep -qF -- "$2" "$marks/$1" || { cat "$marks/$1" && fail "$1 lacks: $2"; }
}

has_row() {
    grep -qxE -- "$1" "$marks/marks.csv" || { cat "$marks/marks.csv" && fail "there is no row $1"; }
}

# Whatever the marker starts inherits CLASS_TEST, so /proc shows if any of it is left.
expect_none_left() {
    ! grep -lsxzF "CLASS_TEST=$work" /proc/[0-9]*/environ | grep . || fail "processes are left behind"
}

# mark MAKE-VARIABLES...
mark() {
    CLASS_TEST=$work make -s mark CLASS="$class" TO="$marks" "$@" >"$work/mark.log"
    expect_none_left
}

copy_stage 04-epoll-lt '张 三/homework 2'
cp 04-epoll-lt/Makefile "$class/张 三/homework 2"
copy_stage 03-poll '=1+1'
hand_in 'does not build' 'oops'
cp 04-epoll-lt/server "$class/does not build"
hand_in forks 'for (int i = 0; i < 320; i++) if (fork() == 0) { setsid(); break; } sleep(100);'
copy_stage 04-epoll-lt floods
sed -i 's/^ *TRACE("accept".*/for (int i = 0; i < 40; i++) fprintf(stderr, "%1000000d\\n", fd);/; 1i #include <stdio.h>' \
    "$class/floods/server.c"
hand_in hangs 'sleep(100);'
mkdir "$class/empty" "$class/__MACOSX"
echo 'not a student' >"$class/notes.txt"
printf 'echo 60\r\nmodel 40\r\n' >"$work/weights"

fingerprint() {
    find "$class" -type f -exec cksum {} + | sort
}
before=$(fingerprint)
mark STAGE=04 WEIGHTS="$work/weights"
[ "$(fingerprint)" = "$before" ] || fail "the students' folders have changed"

[ "$(wc -l <"$marks/marks.csv")" = 8 ] || fail "marks.csv does not have seven students"
has marks.csv 'student,total,echo,model'
has_row '张 三,100,60,40'
has_row "'=1\+1,[6-9][0-9.]+,60,[0-9.]+"
for student in 'does not build' empty forks hangs; do
    has_row "$student,0,0,0"
done
has summary.txt '   1  [wrong-model]'
has summary.txt 'does not build: it does not build'
has summary.txt 'empty: it has no Makefile and no .c file'
has summary.txt 'forks: echo was stopped: it had over 300 processes'
has summary.txt 'floods: it floods its output'
has summary.txt 'hangs: it does not start as a server must'
has 'reports/does not build/report.txt' 'oops'
has 'reports/=1+1/report.txt' '[wrong-model]'
grep -q wrong-model "$marks/reports/=1+1/model/replays"/*/replay.html || fail "a failure has no replay"
grep -qF '[7/7]' "$work/mark.log" || fail "it shows no progress"
grep -qF 'notes.txt is not a folder' "$work/mark.log" || fail "it passes over a file in silence"

# A build that hangs is stopped at the limit, or when the instructor gives up.
class="$work/slow class"
mkdir -p "$class/stuck"
printf 'server:\n\ttouch "%s/began"; setsid sleep 100 & sleep 100\n' "$work" >"$class/stuck/Makefile"
mark STAGE=04 LIMIT=1
has summary.txt 'stuck: the build was stopped: it ran for over 1 s'
rm -f "$work/began"
start mark env TMPDIR="$work" CLASS_TEST="$work" build/plain/tests/class/programs/mark 04 '' "$class" "$marks" '' 1 ''
await "the build to begin" test -e "$work/began"
! end TERM mark || fail "an interrupted marking exits with 0"
has_row 'stuck,,*'
expect_none_left

# A folder of reports that make mark did not make is somebody's work.
mkdir -p "$work/hw1/reports/stuck"
echo 'my report' >"$work/hw1/reports/stuck/essay.txt"
HOME=$work make -s mark STAGE=04 LIMIT=1 CLASS="$class" TO=\~/hw1 >"$work/mark.log" 2>&1 || :
[ -f "$work/hw1/reports/stuck/essay.txt" ] || fail "a student's own report was removed"
grep -qF 'was not made by make mark' "$work/mark.log" || fail "it does not say why it refuses"

# Homework from `make learn`: one student has done the steps, and one has not done the last.
class="$work/learners"
make -s learn STEP=01.4 WORK="$class/done" >/dev/null
make -s learn STEP=01.3 WORK="$class/behind" >/dev/null
mark STEP=01.3
has_row 'student,total,01'
has_row 'done,100,100'
has_row 'behind,66.67,66.67'
has summary.txt '   1  01.3 '
echo "make mark gave every folder its mark and its reason, and left no process behind"
