// One plain sentence for each step, and the word or two that stand for it in a lane.

const SHORT_MESSAGE = 32; // bytes; a longer one is counted, not quoted

const clientName = (connection) => (/^[a-z]{2}/.test(connection.name) ? `the ${connection.name}` : `client ${connection.name}`);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

function descriptorName(descriptor, index) {
  const fd = `fd ${descriptor.at(index).fd}`;
  if (descriptor.kind === "connection") return `${fd} (${clientName(descriptor)})`;
  const noun = { listener: "listener", "wake-up": "wake-up descriptor", timer: "timer", signal: "signal descriptor", file: "file" }[descriptor.kind];
  return noun ? `the ${noun} (${fd})` : fd;
}

function contents(step, bytes, size) {
  if (step.packets?.length) return listed(step.packets.map((packet) => packet.text));
  return (size <= SHORT_MESSAGE && quoted(bytes.slice(0, size), size)) || counted(size, "byte");
}

function readiness(mask) {
  const words = [[IN, "readable"], [OUT, "writable"], [HUP | RDHUP, "hung up"], [ERR, "in error"]];
  return listed(words.filter(([bits]) => mask & bits).map(([, word]) => word)) || "ready";
}

function describeAct(step) {
  const { act, subject } = step;
  if (!subject) return readable(act.note);
  const who = capitalised(clientName(subject));
  const state = subject.at(step.index);
  switch (act.kind) {
    case "connect": return `${who} connects. The kernel answers, and keeps the connection in the backlog until the server accepts it.`;
    case "send": return `${who} sends ${contents(step, act.data, act.size)}.`;
    case "receive": return `${who} reads ${contents(step, act.data, act.size)}.`;
    case "close": return `${who} closes its connection.`;
    case "lose": return `${who} finds that the server has closed or refused its connection.`;
    default:
      if (state.phase === "backlog") return `${who} waits, and no reply comes: the server has not accepted its connection.`;
      if (subject.isMqtt || state.received === 0) return `${who} waits, and no reply comes.`;
      return `${who} waits for the other ${counted(state.sent - state.received, "byte")} of its echo, and they do not come.`;
  }
}

const isHeldUp = (step) => step.thread.at(step.index).phase === "blocked";
const handedSet = (call) => `${call.action === "select" ? "an fd_set" : "an array"} of ${counted(call.watch_total, "descriptor")}`;

function describeEnter(step, who, what) {
  const { call } = step;
  if (!canSleep(call)) return `${who} is in ${call.name} when the recording ends.`;
  const limit = call.timeout_ms > 0 ? `, for at most ${duration(call.timeout_ms * 1000)}` : "";
  switch (call.action) {
    case "epoll_wait": return `${who} goes to sleep in ${call.name} until the kernel has something to report${limit}.`;
    case "select":
    case "poll": return `${who} hands the kernel ${handedSet(call)}, and sleeps in ${call.name}${limit}.`;
    case "accept": return `${who} sleeps in ${call.name} until a client connects.`;
    case "read": return `${who} sleeps in ${call.name} until ${what} has input. It can do nothing else meanwhile.`;
    case "write": return `${who} sleeps in ${call.name} until ${what} has room. It can do nothing else meanwhile.`;
    case "await": return `${who} sleeps until another thread wakes it${limit}.`;
    case "sync": return `${who} calls ${call.name}, and waits for the disk.`;
    default: return isHeldUp(step) ? `${who} is held up in ${call.name}, and can do nothing else meanwhile.` : `${who} sleeps in ${call.name}.`;
  }
}

function describeWait(step, who) {
  const { call } = step;
  const opening = call.enterStep ? `${who} wakes`
    : call.action === "epoll_wait" ? `${who} calls ${call.name}, which returns at once`
    : `${who} hands the kernel ${handedSet(call)}, and ${call.name} returns at once`;
  if (call.result === 0) return call.enterStep ? `${opening}: its time is up, and nothing is ready.` : `${opening}: nothing is ready.`;
  const ready = step.ready.map(([descriptor, mask]) => `${descriptorName(descriptor, step.index)} is ${readiness(mask)}`);
  return ready.length > 0 && ready.length <= 2 ? `${opening}: ${ready.join("; ")}.` : `${opening} with ${counted(call.result, "event")}.`;
}

function describeFailure(step, who, what) {
  const { call } = step;
  if (call.error === "EINTR") return `A signal interrupts ${call.name} (EINTR). Nothing is lost, and ${who} only has to call it again.`;
  if (call.error === "EAGAIN" && call.action === "accept") return `${who} tries to accept another client. EAGAIN says that the backlog is empty.`;
  if (call.error === "EAGAIN" && call.action === "read") return `${who} reads from ${what}. EAGAIN says that nothing is left.`;
  if (call.error === "EAGAIN" && call.action === "write") return `${who} tries to write to ${what}. EAGAIN says that its send queue is full.`;
  if (call.error === "EMFILE") return `${call.name} fails with EMFILE: the server has no descriptor left.`;
  if (call.error === "EPIPE" || call.error === "ECONNRESET") return `${call.name} on ${what} fails with ${call.error}: the other end has gone.`;
  if (call.error === "ETIMEDOUT" && call.action === "await") return `${who} wakes: its time is up.`;
  return `${who} calls ${call.name}${what ? ` on ${what}` : ""}, which fails with ${call.error}.`;
}

function describeRead(step, who, what) {
  const { call, subject } = step;
  if (subject?.kind === "wake-up") return `${who} reads ${what}, which resets it.`;
  if (subject?.kind === "timer") return `${who} reads ${what}, which has gone off.`;
  if (subject?.kind !== "connection") return `${who} reads ${counted(call.result, "byte")} from ${what}.`;
  if (call.result === 0) return `${who} ${call.enterStep ? "wakes and " : ""}reads 0 bytes from ${what}, which means that the client will send no more.`;
  const verb = `${call.enterStep ? "wakes and " : ""}${call.peeking ? "peeks at" : "reads"}`;
  const rest = call.receive_queue > 0 ? `, and leaves ${number(call.receive_queue)} in its receive queue` : "";
  return `${who} ${verb} ${contents(step, call.data, call.result)} from ${what}${rest}.`;
}

function describeWrite(step, who, what) {
  const { call, subject } = step;
  if (subject?.kind === "wake-up") return `${who} writes to ${what}, to wake the thread that watches it.`;
  if (subject?.kind === "file" && !call.writes_through)
    return `${who} writes ${counted(call.result, "byte")} to ${what}. A power cut could still lose them.`;
  if (call.result < call.size)
    return `${who} offers ${counted(call.size, "byte")} to ${what}, which takes only ${number(call.result)}. The rest is still the server's to send.`;
  return `${who} writes ${contents(step, call.data, call.result)} to ${what}.`;
}

function describeControl(step, who, what) {
  const { call, set } = step;
  const list = set.thread && set.thread !== step.thread ? `the interest list of ${set.thread.name}` : "the interest list";
  if (call.argument === EPOLL_CTL_DEL) return `${who} takes ${what} off ${list}.`;
  const mask = call.watches[0][1];
  const wanted = listed([[IN, "input"], [OUT, "room to write"]].filter(([bit]) => mask & bit).map(([, word]) => word)) || "nothing";
  const how = `${wanted}${mask & EDGE ? ", edge-triggered" : ""}`;
  return call.argument === EPOLL_CTL_ADD ? `${who} adds ${what} to ${list}, and asks about ${how}.` : `${who} now asks about ${how}, for ${what}.`;
}

function describeCall(step, who, what) {
  const { call } = step;
  if (call.error) return describeFailure(step, who, what);
  if (isWait(call)) return describeWait(step, who);
  switch (call.action) {
    case "listen": return `${who} listens on fd ${call.fd}. From now on the kernel answers clients that connect.`;
    case "accept": return `${who} accepts ${step.newcomer ? clientName(step.newcomer) : "a client"}, whose socket becomes fd ${call.result}.`;
    case "read": return describeRead(step, who, what);
    case "write": return describeWrite(step, who, what);
    case "epoll_ctl": return describeControl(step, who, what);
    case "shutdown": return `${who} shuts down ${["the reading side", "the writing side", "both sides"][call.argument]} of ${what}.`;
    case "close": return `${who} closes ${step.closesCopy ? "its copy of " : ""}${what}.`;
    case "sync": return `${call.name} returns after ${duration(call.returned - call.entered)}. What was written before it is now on the disk.`;
    case "create": return call.kind === "epoll" ? `${who} makes an epoll (fd ${call.fd}), with an empty interest list.` : `${who} makes ${what}.`;
    case "spawn": return `${who} starts a new ${call.name === "fork" ? "process" : "thread"}.`;
    case "start": return `${who} begins to run.`;
    case "end": return `${who} ends.`;
    case "notify": return `${who} calls ${call.name}, which wakes a thread if one is waiting.`;
    case "await": return step.from ? `${who} wakes, since ${step.from.step.thread.name} has signalled it.` : `${who} wakes.`;
    default: return `${who} goes on, after ${duration(step.time - call.entered)} in ${call.name}.`;
  }
}

function describeStep(step) {
  if (step.type === "act") return describeAct(step);
  if (step.type === "gap") return "The recording keeps only the start and the end of a long run.";
  if (step.type === "empty") return "The program made no call that the recorder could see.";
  const what = step.subject ? descriptorName(step.subject, step.index) : step.call.fd >= 0 ? `fd ${step.call.fd}` : "";
  return (step.type === "enter" ? describeEnter : describeCall)(step, step.thread.name, what);
}

// Labels for a lane, the best first. The lane takes the first that fits.
function labelsOf(step) {
  const { act, call } = step;
  const packet = step.packets?.[0]?.name;
  if (act) {
    const verb = { connect: "connects", send: "sends", receive: "reads", "give up": "waits", close: "closes", lose: "is cut off", end: "server ends" }[act.kind] ?? "scene";
    return step.subject ? [`${step.subject.name} ${verb}`, verb, verb.replace(/s$/, "")] : [verb];
  }
  if (!call) return ["cut"];
  if (call.action === "start" || call.action === "end") return [`${call.action}s`];
  if (call.action === "sleep") return [step.type === "call" ? "goes on" : isHeldUp(step) ? "held up" : "sleeps"];
  const name = call.name.replace(/^pthread_(?=cond)/, "");
  const short = isWait(call) ? "wait" : { epoll_ctl: "ctl", notify: "signal" }[call.action] ?? call.action;
  if (step.type === "enter") return call.action === "sync" ? [name, short] : canSleep(call) ? ["sleeps", "sleep"] : [name, short];
  if (call.action === "sync") return ["synced"];
  if (call.error) return [`${name} ${call.error}`, call.error];
  if (call.action === "await") return ["wakes"];
  if (packet) return [`${name} ${packet}`, packet, name];
  const moved = step.subject?.kind === "connection" && ["read", "write"].includes(call.action);
  return moved ? [`${name} ${number(call.result)}`, name, short] : [name, short];
}
