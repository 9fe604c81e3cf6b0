#!/bin/sh
# `make check` passes each sound specimen, and gives one with a planted bug that diagnosis and no
# other. Arguments narrow it to the lines below that hold them: sh tests/interop/marker.sh eintr
# With RUNS=20, each is marked 20 times, and every test must get the same verdict each time.
. tests/harness/peers.sh

# stage; tests; build/specimen; its SPECIMEN; the diagnosis, `nameless` for a failure with none, or `sound`
cases() {
    cat <<'END'
01;@(echo|model)/*;fortified/threads;;sound
02;@(echo|model)/*;fortified/rings;select;sound
03;@(echo|model)/*;asan/rings;;sound
04;@(echo|model|crowd)/!(*subscribers*);fortified/events;;sound
05;@(echo|model)/*;asan/events;edge;sound
06;@(echo|model)/*;plain/events;edge budget;sound
08;@(echo|model)/*;plain/events;loops;sound
01;@(echo/*|model/*|flags/it_restarts*);plain/threads;fork restarts;sound
01;echo/signals*;plain/threads;fork on-sigchld eintr;sound
02;echo/signals*;plain/rings;select on-sigpipe eintr;sound
07;model/*;fortified/pool;;sound
09;model/*;fortified/broker;;sound
09;model/*synced*;plain/broker;direct diary;sound
09;model/*synced*;plain/broker;mapped diary;sound
09;model/*synced*;plain/broker;hex diary;sound
08;*/*in_pieces*;plain/broker;;sound
01;model/*;plain/threads;iterative;wrong-model
07;model/*;plain/threads;;wrong-model
08;model/*;plain/threads;;wrong-model
06;model/*;plain/events;edge;wrong-model
07;model/*bounded*;plain/pool;inline;wrong-model
07;model/*bounded*;plain/pool;thread-per-job;wrong-model
09;model/*;plain/broker;forgets;wrong-model
05;@(echo|model)/*;asan/events;edge edge-not-drained;edge-not-drained
05;@(echo|model)/*;plain/events;edge edge-accept-once;edge-accept-once
04;echo/*;plain/events;writable-spin;writable-spin
02;echo/*silent;plain/rings;select writable-spin;writable-spin
03;echo/*;plain/rings;short-write;short-write
05;echo/*one_write*;plain/events;edge short-write;short-write
04;echo/*one_write*;plain/events;eagain-closes;short-write
04;echo/*one_write*;plain/events;never-asks;short-write
02;echo/*;plain/rings;select blocking-socket;blocking-socket
05;echo/many*;plain/events;edge blocking-socket;blocking-socket
01;echo/*;plain/threads;sigpipe;sigpipe
03;echo/*has_gone*;plain/rings;sigpipe;sigpipe
04;echo/*has_gone*;asan/events;sigpipe;sigpipe
04;echo/*;plain/events;eintr;eintr
03;echo/signals*;fortified/rings;eintr;eintr
01;echo/signals*;plain/threads;eintr;eintr
01;echo/signals*;plain/threads;fork on-sigchld accept-eintr;eintr
04;echo/*;plain/events;descriptor-leak;descriptor-leak
04;echo/*leak*;plain/events;eof-ignored;descriptor-leak
03;echo/*leak*;plain/rings;descriptor-leak;descriptor-leak
01;echo/*leak*;plain/threads;descriptor-leak;descriptor-leak
01;echo/*leak*;plain/threads;fork descriptor-leak;descriptor-leak
03;echo/*;plain/rings;emfile-spin;emfile-spin
04;echo/*no_descriptors*;plain/events;emfile-spin;emfile-spin
01;echo/*no_descriptors*;plain/threads;emfile-spin;emfile-spin
02;echo/*;plain/rings;select half-close;half-close
05;echo/*half_close*;plain/events;edge half-close;half-close
04;echo/*;plain/events;unbounded-buffer;unbounded-buffer
04;echo/*64_mib*;plain/events;patient unbounded-buffer;unbounded-buffer
04;echo/*64_mib*;plain/events;patient discards;nameless
04;echo/*silent;plain/events;ticks ignored-event;ignored-event
03;echo/*silent;plain/rings;busy-wait;busy-wait
04;echo/*64_mib*;plain/events;busy-wait;busy-wait
08;*/*in_pieces*;plain/broker;message-boundary;message-boundary
08;*/*in_pieces*;plain/broker;one-packet;message-boundary
07;model/*;plain/pool;lost-wake-up;lost-wake-up
07;model/*;plain/pool;never-wakes;lost-wake-up
07;model/*;plain/pool;never-wakes ticks;lost-wake-up
08;@(echo|model)/*;plain/events;loops lost-wake-up;lost-wake-up
08;model/*;plain/events;loops never-wakes;lost-wake-up
07;model/*;plain/pool;unordered-replies;unordered-replies
09;model/*;plain/broker;early-ack;early-ack
09;model/*;plain/broker;never-syncs;early-ack
09;model/*synced*;plain/broker;never-flushes;early-ack
09;model/*synced*;plain/broker;flushes-late;early-ack
09;model/*synced*;plain/broker;direct diary syncs-the-diary;early-ack
09;model/*synced*;plain/broker;ignores-data-dir;nameless
END
}

if [ "${1:-}" != --one ]; then
    cases | grep -F -- "${1:-;}" >"$work/cases" || fail "no case holds '$1'"
    cut -d';' -f3 "$work/cases" | sort -u | sed 's|^|build/specimens/|' | xargs make -s check-tools
    cut -d';' -f5 "$work/cases" | grep -v -e sound -e nameless | while read -r name; do
        grep -q "^## $name\$" notes/diagnoses.md || fail "notes/diagnoses.md lacks $name"
    done
    # A case mostly waits, so more of them run at once than there are CPUs.
    tr '\n' '\0' <"$work/cases" | xargs -0 -n 1 -P "${CASES_AT_ONCE:-4}" sh "$0" --one
    echo "$(wc -l <"$work/cases") specimens got their verdicts"
    exit
fi

IFS=';' read -r stage tests program SPECIMEN wanted <<END
$2
END
export SPECIMEN
for run in $(seq "${RUNS:-1}"); do
    tests/blackbox/check.sh "$stage" "build/specimens/$program" "$tests" "$work/marks" \
        >"$work/check.log" 2>&1 || :
    tail -n +2 "$work/marks/results.tsv" | cut -f 1-4 >"$work/verdicts.$run"
    got=$(awk -F '\t' '$3 != "pass" { print $4 ? $4 : "nameless" }' "$work/verdicts.$run" | sort -u)
    [ -s "$work/verdicts.$run" ] || fail "$2: no test ran"
    [ "${got:-sound}" = "$wanted" ] ||
        fail "$2: run $run got ${got:-sound}: $(head -n 40 "$work/check.log")"
    diff "$work/verdicts.1" "$work/verdicts.$run" || fail "$2: run $run differs from the first"
done
