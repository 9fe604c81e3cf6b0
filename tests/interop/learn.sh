#!/bin/sh
# `make learn`, `make hint` and `make steps` as a student uses them, what they say of planted bugs,
# and the finished broker with real clients. steps.sh walks the path itself.
. tests/harness/peers.sh
. tests/learn/path.sh

export LC_ALL=C NINESTEP_REPLAYS="$work/replays"
unset WORK STEP WATCH
mine="$work/my 作业"

# says TEXT ARGUMENT...: make succeeds with these arguments, and prints this text.
says() {
    text=$1
    shift
    make "$@" >"$work/make.log" 2>&1 || fail "make $* failed"
    grep -qF -- "$text" "$work/make.log" || fail "make $* did not say '$text'"
}

refuses() {
    text=$1
    shift
    if make "$@" >"$work/make.log" 2>&1; then fail "make $* should have been refused"; fi
    grep -qF -- "$text" "$work/make.log" || fail "make $* did not say '$text'"
}

contents() {
    (cd "$1" && cksum ./*)
}

first_steps() {
    says 'Begin with: make learn' hint WORK="$mine"
    says '0 of 56' steps WORK="$mine"
    [ ! -e "$mine" ] || fail "only make learn may make the folder"
    says '# Step 01.1' learn WORK="$mine"
    says 'Step 01.1: not yet.' learn WORK="$mine"
    says 'hint 1 of 2' hint WORK="$mine"
    says 'hint 2 of 2' hint WORK="$mine"
    says '+    listen(fd, SOMAXCONN);' hint WORK="$mine"

    apply_solution 01.1 "$mine"
    start watcher env WORK="$mine" WATCH=1 tests/learn/learn.sh learn
    await "the first step to pass" grep -q '# Step 01.2' "$work/watcher.out"
    await "the watch to begin" grep -q 'Waiting for you' "$work/watcher.out"
    apply_solution 01.2 "$mine"
    await "a save to be noticed" grep -q '# Step 01.3' "$work/watcher.out"
    end TERM watcher || true

    says 'hint 1 of 2' hint WORK="$mine"
    says 'done   01.2' steps WORK="$mine"
    echo 'oops' >>"$mine/server.c"
    says 'Your program does not build' learn WORK="$mine"
    grep -q 'server.c:[0-9]*:.*error' "$work/make.log" || fail "the compiler's error is not shown"
}

work_is_safe() {
    before=$(contents "$mine")
    refuses 'Nothing has been changed' learn WORK="$mine" STEP=04.2
    refuses "There is no step '04.9'" learn WORK="$mine" STEP=04.9
    rm "$mine/.progress"
    refuses 'Nothing has been changed' learn WORK="$mine" STEP=end
    says '# Step 01.1' learn WORK="$mine"
    [ "$(contents "$mine")" = "$before" ] || fail "a student's files were changed"
    refuses 'would not be safe' learn WORK=build/mine

    says '# Step 01.5' learn WORK="$work/own" STEP=1.5
    apply_solution 01.5 "$work/own"
    echo '/* mine */' >"$work/own/options.h"
    says 'options.h of your own' learn WORK="$work/own" STEP=1.5
    [ "$(cat "$work/own/options.h")" = '/* mine */' ] || fail "a ready-made file replaced theirs"
}

# In a copy of the scripts and of one stage, so that the translations can be made up.
translations() {
    mkdir -p "$work/copy/tests" "$work/copy/01-blocking" "$work/zh"
    cp -r tests/learn "$work/copy/tests"
    cp -r 01-blocking/steps "$work/copy/01-blocking"
    step=$work/copy/$(folder_of 01.1)
    printf '# 第 01.1 步：监听\n' >"$step/README.zh.md"
    printf '# 提示\n\n[English](hints.md)\n\n## 提示 1\n\n第一条\n\n## 提示 2\n\n第二条\n' >"$step/hints.zh.md"
    rm -f "$work/copy/$(folder_of 01.2)"/*.zh.md
    echo 01.1 >"$work/zh/.progress"
    for command in steps hint; do
        env -u LC_ALL -u LC_MESSAGES LANG=zh_CN.UTF-8 WORK="$work/zh" \
            "$work/copy/tests/learn/learn.sh" $command
    done >"$work/zh.log"
    for text in '01.1   监听' '01.2   Echo' 第一条; do
        grep -qF "$text" "$work/zh.log" || fail "a Chinese locale does not show '$text'"
    done
}

chinese_verdict() {
    says '# Step 05.1' learn WORK="$work/verdict" STEP=05.1
    apply_solution 05.1 "$work/verdict"
    sed -i 's/while (readable &&/if (readable \&\&/' "$work/verdict/server.c"
    says 'This bug: notes/diagnoses.zh.md#edge-not-drained' learn WORK="$work/verdict" LC_ALL=zh_CN.UTF-8
    grep -qx 'Lesson: .*/README\.zh\.md' "$work/make.log" ||
        fail "a Chinese locale is sent to the English page"
}

# planted STEP FILE EDIT TEXT: the step's solution, spoiled by this sed command, gets this message.
planted() {
    folder=$work/planted-$1
    says "# Step $1" learn WORK="$folder" STEP="$1"
    apply_solution "$1" "$folder"
    sound=$(contents "$folder")
    sed -i "$3" "$folder/$2"
    [ "$(contents "$folder")" != "$sound" ] || fail "$1: '$3' changes nothing"
    says "$4" learn WORK="$folder"
    [ -s "$(sed -n 's/^Replay: //p' "$work/make.log")" ] || [ "$1" = 08.4 ] ||
        fail "$1: the failure leaves no replay"
    says "next   $1" steps WORK="$folder"
}

planted_bugs() {
    planted 02.3 server.c '/if (client->output.length > 0)/d' '[writable-spin]'
    planted 02.4 server.c 's/MSG_NOSIGNAL/0/' 'What step 01.4 taught has stopped working'
    planted 05.1 server.c 's/while (readable &&/if (readable \&\&/' '[edge-not-drained]'
    planted 07.2 mailbox.c '/eventfd_read/d; s/^    while (tasks.first/    eventfd_read(mailbox->fd, \&count);\n&/' \
        'a task that is posted while the loop collects'
    planted 09.14 server.c '/store_sync/d; s/^    flush_pending();/&store_sync();/' '[early-ack]'
    if [ -s build/plain/learn/thread.flags ]; then
        planted 08.4 mqtt.c 's/pthread_mutex_[un]*lock(/(void)(/' 'ThreadSanitizer: data race'
    fi
}

finished_broker() {
    says 'the end of the path' learn WORK="$work/end" STEP=end
    make -s -C "$work/end"
    start broker "$work/end/server" --port 0 --mode mqtt --data-dir "$work/data"
    port=$(port_of broker)
    mosquitto_sub -p "$port" -c -i lamp -q 1 -t 'home/+' -E
    seq 500 | mosquitto_pub -p "$port" -q 1 -t home/hall -l
    crash broker
    start broker "$work/end/server" --port 0 --mode mqtt --data-dir "$work/data"
    heard=$(mosquitto_sub -p "$(port_of broker)" -c -i lamp -q 1 -t 'home/+' -C 500 -W 20)
    [ "$heard" = "$(seq 500)" ] || fail "acknowledged messages were lost at kill -9"
    stop broker
    tests/bench/ninebench bench --echo "mine=$work/end/server --port 0" \
        --broker "my-broker=$work/end/server --port 0 --mode mqtt" \
        --only ping-pong,bulk,pairs,fan-out,fan-in --time 0.1 --repeat 1 --out "$work/bench" \
        >"$work/bench.log" 2>&1 || fail "ninebench finds a fault in the finished broker"
    sed -i 's/MSG_NOSIGNAL/0/' "$work/end/server.c"
    says 'What step 01.4 taught has stopped working' learn WORK="$work/end"
}

# A program on poll has passed the steps on select, but only if its progress bears that out.
marks() {
    says '# Step 03.2' learn WORK="$work/ahead" STEP=03.2
    tests/learn/judge.sh prepare 02.6
    tests/learn/judge.sh judge 02.6 "$work/ahead" >"$work/judge.log" 2>&1 ||
        fail "a student who has worked ahead loses marks"
    echo 04.2 >"$work/ahead/.progress"
    tests/learn/judge.sh judge 02.6 "$work/ahead" >"$work/judge.log" 2>&1 || true
    [ "$(grep '^FAIL' "$work/judge.log" | cut -d ' ' -f 2 | xargs)" = '02.1 02.6' ] ||
        fail "poll must fail just the steps that demand select"
}

# Exporting the reference's history and importing it again changes nothing.
history() {
    mkdir -p "$work/course/tests"
    cp -r tests/learn "$work/course/tests"
    for stage in 0[1-9]-*; do
        mkdir "$work/course/$stage"
        cp -r "$stage/steps" "$work/course/$stage"
    done
    cp -r "$work/course" "$work/original"
    "$work/course/tests/learn/history.sh" export "$work/history"
    rm -r "$work"/course/0*/steps/*/given "$work"/course/0*/steps/*/solution.patch
    "$work/course/tests/learn/history.sh" import "$work/history"
    diff -r "$work/original" "$work/course" >"$work/history.log" || fail "the history changes a step"
}

[ $# -gt 0 ] ||
    set -- first_steps work_is_safe translations chinese_verdict planted_bugs finished_broker marks \
        history
for part; do
    "$part"
    rm -f "$work"/*.log
done
