#!/bin/sh
# Chromium plays every step of every scene. What the page shows must agree with ss and with
# /proc/PID/fdinfo, its controls must work, and recorded text must stay text.
. tests/harness/peers.sh
. tests/harness/browser.sh

witness=build/plain/tests/replay/programs/witness
make -s $witness build/plain/recorder.so
export NINESTEP_EXERCISES="$work/exercises"

# exercise STAGE NAME: builds the server that has the exercise's bug, and prints its path.
exercise() {
    make -s exercise STAGE="$1" NAME="$2" >/dev/null
    make -s -C "$NINESTEP_EXERCISES/$1-$2" CFLAGS='-O1 -g -D_FORTIFY_SOURCE=2' >&2
    echo "$NINESTEP_EXERCISES/$1-$2/server"
}

# A picture has no missing value, and none of it lies outside its frame or under the controls.
every_step_draws='player.positions.every((_, position) => {
    player.goTo(position);
    const drawn = document.querySelector("main");
    const fits = (svg) => { const box = svg.getBBox(), frame = svg.viewBox.baseVal;
        return box.x + box.width < frame.width + 5 && box.y + box.height < frame.height + 5; };
    return !/NaN|undefined|null|Infinity/.test(drawn.innerHTML) && cells(".sentence").every((text) => /\.$/.test(text)) &&
        [...drawn.querySelectorAll("svg")].every(fits) && document.documentElement.scrollHeight <= innerHeight;
})'

show() {
    visit "file://$work/$1/replay.html"
    jq -e '[.traceEvents[] | select(.ph == "X")] | length > 0 and all(.dur >= 0 and .ts > 0 and .name and .tid)' \
        "$work/$1/trace.json" >/dev/null || fail "$1 has a bad trace.json"
}

check() {
    page_has "$1" || fail "this is not true of $(evaluate location.href): $1"
}

# scene NAME MAKE-VARIABLES...: records it, steps through all of it, and stays at its last step.
scene() {
    folder=$1
    shift
    make -s replay TO="$work/$folder" "$@" >/dev/null
    show "$folder"
    check "$every_step_draws"
}

witnessed() {
    mkdir "$work/$3"
    TMPDIR=$work $witness "$1" "$2" "$work/$3"
    show "$3"
}

# press KEY: WebDriver names a special key by a character of private use.
press() {
    webdriver /actions "{\"actions\": [{\"type\": \"key\", \"id\": \"keys\", \"actions\":
        [{\"type\": \"keyDown\", \"value\": \"$1\"}, {\"type\": \"keyUp\", \"value\": \"$1\"}]}]}" >/dev/null
}
left='\ue012' right='\ue014' end='\ue010' escape='\ue00c'

click() {
    act 'css selector' "$1" click '{}'
}

# seek PATTERN: goes to the first step whose sentence matches.
seek() {
    check "player.positions.some((_, i) => (player.goTo(i), cells('.sentence').some((text) => /$1/.test(text))))"
}

# agrees_with_kernel NAME FIELDS, of the descriptor, its receive queue and its send queue.
# The last step's queues and interest lists are the kernel's. epoll adds ERR and HUP (0x18) unasked.
agrees_with_kernel() {
    states='player.runs[0].descriptors.map((d) => ({ ...d.now, kind: d.kind })).filter((s) => s.phase == "open")'
    evaluate "$states"'.filter((s) => s.kind == "connection").map((s) => [s.fd, s.receive, s.send].join(" ")).join("\n")' |
        cut -d ' ' -f "$2" | sort >"$work/shown"
    sed 's/^ESTAB *\([0-9]*\) *\([0-9]*\) .*fd=\([0-9]*\).*/\3 \1 \2/' "$work/$1/ss" |
        cut -d ' ' -f "$2" | sort | diff - "$work/shown" || fail "the queues of $1 differ from those of ss"
    evaluate "$states"'.filter((s) => s.set?.kind == "epoll").map((s) => s.fd + " " + ((s.asked | 0x18) >>> 0).toString(16)).join("\n")' |
        sort >"$work/shown"
    awk '$1 == "tfd:" { print $2, $4 }' "$work/$1/fdinfo" | sort |
        diff - "$work/shown" || fail "the interest lists of $1 differ from those of fdinfo"
}

start_browser 1920,1080

scene silent STAGE=01 BESIDE=02
seek 'has not accepted'
check 'cells("section:first-of-type .connection").some((row) => /still waits for5 bytes.*no fd/.test(row))'

scene turns STAGE=03 BESIDE=04
check 'cells(".tally")[0].endsWith(" 27 fds handed over") && cells(".tally")[1].endsWith(" 3 fds handed over")'

scene flood STAGE=06 BESIDE=05
scene slow STAGE=07 BESIDE=06
seek 'main writes “quick”'
check 'cells(".thread.blocked").length == 2'

scene qos1 STAGE=09
check '/reads PUBLISH \(“hall”, QoS 1\).*now on the disk.*writes PUBACK/.test(player.runs[0].steps.map(describeStep).join())'
check 'player.runs[0].steps.every((step) => !findingAt(player.runs[0], step))'

scene hand-off STAGE=08
seek 'worker-2 adds fd .. .client B'
check 'cells(".lanes .passing").length >= 2 && cells(".thread").length == 4'

# The controls, by keyboard and by mouse.
press m
press "$right"
check '/^Client A connects/.test(cells(".sentence"))'
press ']'
check '/^Client B connects/.test(cells(".sentence"))'
press "$left"
click '#next'
check '/^Client B connects/.test(cells(".sentence"))'
press "$end"
click '.picture .connection:nth-of-type(3) rect'
check 'player.followed == "B" && player.positions.every(([i]) => /client B/i.test(describeStep(player.runs[0].steps[i])))'
check 'cells(".connection.faded").length == 1'
press "$escape"
press f
check 'player.followed == "A"'
click '#position'
check 'Math.abs(player.position - player.positions.length / 2) <= 1'
click '#first'
click '#play'
expect 'player.position >= 1'
press ' '
check 'cells("#play")[0] == "Play" && !player.timer'

# Bugs show in the picture. A laptop's window will do.
webdriver /window/rect '{"width": 1366, "height": 768}' >/dev/null
scene bulk STAGE=05 BESIDE=04
check 'player.runs.every((run) => run.steps.every((step) => !findingAt(run, step)))'

one_read=$(exercise 05 one-read)
scene one-read STAGE=05 SERVER="$one_read"
check '/still waits for([\d,]+) bytes.*\1 unread.*edge-triggered.*no newedge/.test(cells(".connection"))'
check '/asleep in/.test(cells(".thread")) && /^The server sleeps with/.test(cells(".finding"))'
scene one-read-beside STAGE=05 SERVER="$one_read" BESIDE=05
check '/ unread/.test(cells(".connection")) && !/…/.test(cells(".connection"))'

scene spin STAGE=04 SERVER="$(exercise 04 epollout-spin)"
check '/^This repeats [\d,]{3,} times/.test(cells(".finding")) && player.positions.length < 200'

# A failed check's replay opens at the fault, and the fortified recv is placed in the student's file.
witnessed hang "$one_read" hang
check '/^main reads 16,384 bytes/.test(cells(".sentence")) && /^server\.c:/.test(cells(".place")) && /recv\(/.test(cells(".source"))'
check "$every_step_draws"' && /^The server sleeps with/.test(cells(".finding"))'
agrees_with_kernel hang 1,2 # the send queue may drain after the last call has recorded it

for stage in 04-epoll-lt 08-reactor-master-slave; do
    witnessed stall $stage/server "stall-$stage"
    agrees_with_kernel "stall-$stage" 1-3
    check 'player.runs[0].steps.every((step) => !findingAt(player.runs[0], step))'
done

hostile='</script><img src=x>\u{202e}'
witnessed hostile 04-epoll-lt/server hostile
check 'cells("h1")[0] == hostile && cells("#about")[0] == hostile'
check 'cells(".sentence")[0].includes("PUBLISH (“" + hostile + "”, QoS 0) and PINGREQ")'
check "$every_step_draws"' && cells("img").length == 0'

# A long run says that it is cut, and a step of it costs no more to draw than one of a short run.
witnessed long 04-epoll-lt/server long
check '/^This replay is cut: [\d,]+ calls/.test(cells("#cut")) && player.positions.length > 32000'
check '[0.1, 0.5, 0.9].every((part) => (player.goTo(Math.floor(part * player.positions.length)), cells("main *").length < 400))'

expect_empty_console
stop_browser
echo "Chromium played every scene; the page agreed with ss and fdinfo, and kept hostile text as text"
