// Puts a run's calls and its clients' acts in one order. A call that may have slept is two events:
// "enter", when the thread goes in, and "call", when the call takes effect.

const ZEROS = { process: 0, thread: 0, returned: 0, repeats: 0, fd: 0, argument: 0, epoll: 0, interest: 0,
  timeout_ms: 0, size: 0, result: 0, connection: 0, receive_queue: 0, send_queue: 0, total_read: 0,
  total_written: 0, watch_total: 0, beat: 0, data: "", watches: [] };

// In microseconds. A call that is over sooner cannot have slept; a write that lasts longer has.
const NO_SLEEP = 50, WRITE_SLEPT = 20000;

const isWait = (call) => ["select", "poll", "epoll_wait"].includes(call.action);

function canSleep(call) {
  if (isWait(call)) return call.timeout_ms !== 0;
  if (["read", "write", "accept"].includes(call.action)) return Boolean(call.blocking) && call.kind !== "file";
  return ["await", "sleep", "sync"].includes(call.action);
}

// Several naps in a row, or several waits that timed out, are folded; they read as one long sleep.
const isLongSleep = (call) =>
  call.repeats > 0 && canSleep(call) && call.result === 0 && (call.last - call.entered) / call.repeats > 1000;

function eventsOf(call) {
  const enter = { type: "enter", call, time: call.entered };
  if (!call.returned) return [enter];
  const lasted = call.returned - call.entered;
  const done = { type: "call", call, time: isLongSleep(call) ? call.last : call.returned };
  if (call.action === "sync") return [enter, done];
  if (canSleep(call) && lasted > (call.action === "write" ? WRITE_SLEPT : NO_SLEEP)) return [enter, done];
  const takesInput = isWait(call) || ["read", "accept", "await", "sleep"].includes(call.action);
  return [takesInput ? done : { ...done, time: call.entered }];
}

// The recorder folds a call only after it has seen it many times. Naps in a row are folded here.
function joinNaps(calls) {
  const latest = new Map();
  return calls.filter((call) => {
    const nap = latest.get(call.thread);
    if (call.action === "sleep" && nap?.action === "sleep" && nap.caller === call.caller && call.returned) {
      Object.assign(nap, { repeats: nap.repeats + 1 + call.repeats, last: call.last ?? call.returned });
      return false;
    }
    latest.set(call.thread, call);
    return true;
  });
}

function orderEvents(recorded) {
  const calls = recorded.calls.map((call, index) => ({ ...ZEROS, ...call, index }));
  const acts = recorded.acts.map((act) => ({ type: "act", act: { ...ZEROS, ...act }, time: act.at }));
  const events = [...joinNaps(calls).flatMap(eventsOf), ...acts];
  if (recorded.lost > 0 && recorded.gap < calls.length)
    events.unshift({ type: "gap", lost: recorded.lost, time: eventsOf(calls[recorded.gap]).at(-1).time });
  return events.sort((a, b) => a.time - b.time);
}
