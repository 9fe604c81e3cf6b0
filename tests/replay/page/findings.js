// What deserves a banner: input that nobody will come back for, a spin, and a cut in the recording.

const LONG_SLEEP = 100000; // microseconds

// Input is stranded when epoll has reported its edge and every thread has gone to sleep for good,
// or for long. A socket whose send queue is full is not, since room there will raise an event.
function markStranded(run) {
  const suspects = new Set(), awake = new Set();
  const isSuspect = (state) => state.phase === "open" && state.asked & EDGE && state.asked & IN &&
    state.receive > 0 && !state.news && !state.blocked;
  let next = -1;
  for (const step of run.steps) {
    if (step.type === "gap") suspects.clear();
    for (const descriptor of step.touches) {
      const takesInput = descriptor.kind === "connection" || descriptor.kind === "listener";
      if (takesInput && isSuspect(descriptor.at(step.index))) suspects.add(descriptor);
      else suspects.delete(descriptor);
    }
    if (step.act?.kind === "end") return;
    if (step.thread && ["asleep", "ended"].includes(step.thread.at(step.index).phase)) awake.delete(step.thread);
    else if (step.thread) awake.add(step.thread);
    while (next <= step.index || (run.steps[next] && !run.steps[next].thread)) next++;
    if (awake.size > 0 || suspects.size === 0) continue;
    const waking = run.steps[next];
    if (!waking || (waking.time - step.time > LONG_SLEEP && !waking.from)) step.stranded = suspects.values().next().value;
  }
}

function describeStranded(descriptor, state) {
  const what = descriptor.kind === "listener"
    ? `${counted(state.receive, "connection")} in the backlog of fd ${state.fd}`
    : `${counted(state.receive, "byte")} unread in fd ${state.fd}`;
  return `The server sleeps with ${what}. Edge-triggered epoll told it once, and is silent until more arrives.`;
}

// Returns { text, isFault }, or null.
function findingAt(run, step) {
  if (step.stranded) return { text: describeStranded(step.stranded, step.stranded.at(step.index)), isFault: true };
  if (step.type === "gap") return { text: `This replay is cut: ${number(step.lost)} calls are left out here.` };
  if (step.call?.injected && step.type === "call")
    return { text: "The test chose this result. Linux could have given it at this moment." };
  const spinner = step.thread ? [step.thread] : [...run.threads.values()];
  const spin = spinner.map((thread) => thread.at(step.index)).find((state) => state.phase === "spinning")?.step;
  if (!spin) return null;
  const { repeats, last, entered } = spin.call;
  return { text: `This repeats ${number(repeats)} times in ${duration(last - entered)}. ${spin.thread.name} spins: it never sleeps, and moves no bytes.`, isFault: true };
}
