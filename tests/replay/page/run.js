// Works out, once, the state of every descriptor and thread at every step of a run.
//
// A descriptor's `receive` and `send` are the kernel's own figures unless `guessed` is set. For a
// listener `receive` counts connections, for a wake-up descriptor writes, and for a file the bytes
// that no sync has covered. `news` is our inference that an edge waits to be reported.

const SPINNING = 100; // repeats of a call, from which its thread is said to spin

const NO_CALLS = { waits: 0, reads: 0, writes: 0, handed: 0, calls: 0 };
const NEW_DESCRIPTOR = { phase: "absent", fd: -1, receive: 0, send: 0, guessed: false, read: 0, written: 0, synced: 0,
  blocked: false, closing: false, set: null, asked: 0, returned: 0, news: false, measured: false,
  client: "absent", sent: 0, received: 0, did: null, waitingSince: null, answer: null };

// What a wait would say of it now. The kernel's ready list cannot be recorded, so this is inferred.
function isReady(state) {
  const readable = state.receive > 0 || state.closing;
  const level = (state.asked & IN && readable) || (state.asked & OUT && !state.blocked);
  return state.phase === "open" && Boolean(level) && (state.news || !(state.asked & EDGE));
}

class Run {
  steps = [];
  descriptors = [];
  connections = [];
  threads = new Map();
  sets = new Map(); // an epoll's interest list, or the set that one thread gives to select or poll
  byFd = new Map();
  byNumber = new Map();
  byPort = new Map();
  notices = new Map(); // for each condition variable, the step that last signalled it
  tally = NO_CALLS;
  deepestQueue = 1;
  beat = 0; // twice the scene's, and one more once slow work has ended, since that is much later

  constructor(recorded) {
    this.label = readable(recorded.label);
    this.hasActs = recorded.acts.length > 0;
    this.sources = new Map(recorded.sources.map((source) => [source.caller, source]));
    this.events = orderEvents(recorded);
    this.survey();
    this.events.forEach((event, position) => this.take(event, position));
    if (this.steps.length === 0) this.addStep({ type: "empty", time: 0 });
    this.opening = Math.max(this.steps.findLastIndex((step) => step.beat <= 2 * (recorded.opening_beat ?? 0) + 1), 0);
    this.finishThreads();
    markStranded(this);
  }

  get last() {
    return this.steps.length - 1;
  }

  // Finds what must be known from the first step: the scale of the queues, the clients' listener,
  // which connections speak MQTT, and which threads do more than nap.
  survey() {
    this.openings = new Map();
    this.workers = new Set();
    for (const { type, call, act } of this.events) {
      if (act) this.deepestQueue = Math.max(this.deepestQueue, act.receive_queue, act.send_queue);
      if (call && !["start", "sleep", "end"].includes(call.action)) this.workers.add(call.thread);
      if (type !== "call" || !call.connection) continue;
      if (call.action === "accept") {
        this.listenerFd ??= call.fd;
        continue;
      }
      const taken = call.action === "read" && !call.peeking ? Math.max(call.result, 0) : 0;
      this.deepestQueue = Math.max(this.deepestQueue, call.receive_queue + taken, call.send_queue);
      const opening = this.openings.get(call.connection) ?? "";
      if (taken && opening.length < 16) this.openings.set(call.connection, opening + call.data);
    }
    this.listenerFd ??= this.events.find(({ call }) => call?.action === "listen")?.call.fd;
  }

  take(event, position) {
    if (event.type === "act") this.takeAct(event);
    else if (event.type === "gap") this.takeGap(event);
    else if (event.type === "enter") this.takeEnter(event);
    else this.takeCall(event, position);
  }

  addStep(event, facts = {}) {
    const step = { ...event, index: this.steps.length, beat: this.beat, tally: this.tally, touches: [], ...facts };
    if (step.subject) step.touches.push(step.subject);
    this.steps.push(step);
    return step;
  }

  count(changes) {
    this.tally = { ...this.tally };
    for (const key in changes) this.tally[key] += changes[key];
    this.steps[this.last].tally = this.tally;
  }

  // ---- Finding things

  addDescriptor(kind, facts) {
    const descriptor = new Timeline(NEW_DESCRIPTOR, { kind, copies: 0, order: this.descriptors.length, ...facts });
    this.descriptors.push(descriptor);
    return descriptor;
  }

  addConnection(name) {
    const streams = { send: new PacketStream(), receive: new PacketStream(), read: new PacketStream(), write: new PacketStream() };
    const connection = this.addDescriptor("connection", { name, number: this.connections.length, streams });
    this.connections.push(connection);
    return connection;
  }

  connectionOf(call) {
    if (!this.byNumber.has(call.connection)) {
      const connection = this.byPort.get(call.peer_port) ?? this.addConnection(String(call.connection));
      connection.isMqtt ||= opensWithConnect(this.openings.get(call.connection) ?? "");
      this.byNumber.set(call.connection, connection);
    }
    return this.byNumber.get(call.connection);
  }

  // Not every descriptor is seen being made, so one is also opened by its first use.
  descriptorAt(fd, kind = "other") {
    if (!this.byFd.has(fd)) this.byFd.set(fd, this.addDescriptor(kind));
    const descriptor = this.byFd.get(fd);
    if (descriptor.kind === "other") descriptor.kind = kind;
    return descriptor;
  }

  subjectOf(call) {
    if (call.connection && call.action !== "accept") return this.connectionOf(call);
    if (call.fd < 0 || isWait(call) || call.kind === "epoll") return null;
    return this.descriptorAt(call.fd, call.kind);
  }

  open(descriptor, fd) {
    if (descriptor.now.phase === "open") return;
    descriptor.change(this.last, { phase: "open", fd });
    this.byFd.set(fd, descriptor);
  }

  threadOf(call) {
    if (!this.threads.has(call.thread))
      this.threads.set(call.thread, new Timeline({ phase: "absent" }, { id: call.thread, isProcess: call.thread === call.process, spawns: [], children: [] }));
    const thread = this.threads.get(call.thread);
    this.programName ??= call.thread_name;
    thread.recordedName = call.thread_name;
    return thread;
  }

  // The kernel numbers threads in the order in which they are made, whichever runs first.
  finishThreads() {
    const byId = (a, b) => a.id - b.id;
    [...this.threads.values()].sort(byId).forEach((thread, order) => {
      // One that has no name of its own carries that of the thread that made it.
      const isNamed = thread.recordedName !== (thread.parent?.recordedName ?? this.programName);
      thread.name = isNamed ? readable(thread.recordedName) : order === 0 ? "main" : `${thread.isProcess ? "process" : "thread"} ${order + 1}`;
      thread.order = order;
      thread.children.sort(byId).forEach((child, i) => {
        if (thread.spawns[i]?.index < child.startStep.index) child.startStep.from = { step: thread.spawns[i] };
      });
      // It is computing, or waits in a call that is not recorded, such as sigwait or a mutex's lock.
      const { phase, step } = thread.now;
      if (phase === "running" && step.type === "call") thread.change(step.index + 1, { phase: "unseen" });
    });
  }

  setOf(call, thread) {
    const isEpoll = call.action.startsWith("epoll");
    const key = isEpoll ? call.epoll : thread;
    if (!this.sets.has(key))
      this.sets.set(key, new Timeline({ held: isEpoll, turns: 0 }, { kind: isEpoll ? "epoll" : call.action, members: [], returned: [] }));
    return this.sets.get(key);
  }

  packetsIn(connection, stream, offset, bytes) {
    return connection.isMqtt ? connection.streams[stream].take(offset, bytes) : [];
  }

  // ---- The clients

  takeAct(event) {
    const { act } = event;
    if (act.kind === "measure") {
      this.measure(this.byPort.get(act.port), act);
      return;
    }
    this.beat = 2 * act.beat;
    if (act.kind === "connect") this.byPort.set(act.port, this.addConnection(readable(act.client)));
    const client = act.client && this.byPort.get(act.port);
    const step = this.addStep(event, { subject: client });
    if (act.kind === "end") for (const thread of this.threads.values()) thread.change(step.index, { phase: "ended" });
    if (!client) return;
    const { sent, received, receive } = client.now;
    const change = (changes) => client.change(step.index, { did: step, ...changes });
    if (act.kind === "connect") {
      change({ client: "connected", phase: "backlog" });
      const listener = this.byFd.get(this.listenerFd);
      listener?.change(step.index, { receive: listener.now.receive + 1, guessed: true, news: true });
    } else if (act.kind === "send") {
      client.isMqtt ||= sent === 0 && opensWithConnect(act.data);
      step.packets = this.packetsIn(client, "send", sent, act.data);
      change({ sent: sent + act.size, receive: Math.min(receive + act.size, this.deepestQueue), guessed: true,
        news: true, waitingSince: step, answer: null });
    } else if (act.kind === "receive") {
      step.packets = this.packetsIn(client, "receive", received, act.data);
      change({ received: received + act.size });
    } else if (act.kind === "give up") {
      change({});
    } else {
      change({ client: "gone", closing: true, news: true });
    }
  }

  // Figures taken with the server idle belong to the step that left it so.
  measure(connection, { receive_queue: receive, send_queue: send }) {
    connection.change(this.last, { receive, send, guessed: false });
  }

  takeGap(event) {
    const step = this.addStep(event);
    for (const connection of this.connections) connection.change(step.index, { ...NEW_DESCRIPTOR });
  }

  // ---- The server

  takeEnter(event) {
    const { call } = event;
    const subject = this.subjectOf(call);
    if (call.returned && call.action !== "sync" && this.wouldNotSleep(call, subject)) return;
    const thread = this.threadOf(call);
    if (!call.returned && this.stillSpins(thread, call)) return;
    const step = this.addStep(event, { thread, subject });
    call.enterStep = step;
    if (subject) this.open(subject, call.fd);
    if (isWait(call)) this.beginWait(step);
    if (call.action === "sync") call.covered = subject?.now.receive ?? 0;
    const busy = ["sleep", "sync"].includes(call.action) && this.workers.has(call.thread) ? "blocked" : "asleep";
    thread.change(step.index, { phase: canSleep(call) ? busy : "running", step });
    if (subject?.kind === "connection") this.handOver(subject, step);
  }

  // On a busy machine a call can last long without sleeping.
  wouldNotSleep(call, subject) {
    if (isWait(call))
      return call.watches.some(([fd, , ready]) => ready && this.byFd.has(fd) && isReady(this.byFd.get(fd).now));
    return call.action !== "write" && subject?.now.receive > 0;
  }

  // The recording of a spin often ends inside one more of its calls.
  stillSpins(thread, call) {
    if (thread.now.phase !== "spinning") return false;
    return !canSleep(call) || (isWait(call) && this.setOf(call, thread).returned.some((descriptor) => isReady(descriptor.now)));
  }

  takeCall(event, position) {
    const { call } = event;
    const thread = this.threadOf(call);
    if (call.action === "sleep" && this.workers.has(call.thread)) this.beat |= 1;
    const step = this.addStep(event, { thread, subject: this.subjectOf(call) });
    const spins = call.repeats >= SPINNING && !isLongSleep(call);
    thread.change(step.index, { phase: call.action === "end" ? "ended" : spins ? "spinning" : "running", step });
    this.count({ calls: 1 + call.repeats });
    if (step.subject) this.open(step.subject, call.fd);
    if (isWait(call)) this.endWait(step, position);
    else this[`take_${call.action}`]?.(step, call, step.subject);
    if (call.connection && call.action !== "accept") this.observe(step, call, step.subject);
  }

  // What every call on a connection records about it.
  observe(step, call, connection) {
    const before = connection.now;
    const arrived = call.total_read + call.receive_queue;
    connection.change(step.index, { read: call.total_read, written: call.total_written, measured: true,
      news: before.news || (before.measured && arrived > before.read + before.receive) });
    this.measure(connection, call);
    if (!this.hasActs) connection.change(step.index, { sent: arrived, client: before.client === "gone" ? "gone" : "connected" });
    if (call.interest && !before.set && call.action !== "close" && call.action !== "epoll_ctl")
      connection.change(step.index, { asked: call.interest, set: this.setOf({ action: "epoll_ctl", epoll: call.epoll }) });
    if (!step.closesCopy) this.handOver(connection, step);
  }

  handOver(connection, step) {
    const before = connection.lastStep;
    if (before && before.thread !== step.thread) step.from ??= { step: before, connection };
    connection.lastStep = step;
  }

  takeWakeUp(descriptor, step) {
    if (descriptor.writeStep && descriptor.writeStep.thread !== step.thread) step.from ??= { step: descriptor.writeStep };
    descriptor.writeStep = null;
  }

  beginWait(step) {
    const { call, thread, index } = step;
    const set = (step.set = this.setOf(call, thread));
    set.thread = thread;
    for (const descriptor of set.returned) descriptor.change(index, { returned: 0 });
    set.returned = [];
    if (set.kind === "epoll") return;
    const members = call.watches.filter(([fd]) => fd >= 0).map(([fd, asked]) => [this.descriptorAt(fd), fd, asked]);
    const isWhole = call.watches.length === call.watch_total;
    for (const old of set.members)
      if (isWhole && !members.some(([member]) => member === old)) old.change(index, { set: null, asked: 0 });
    for (const [member, fd, asked] of members) {
      this.open(member, fd);
      if (member.now.set !== set || member.now.asked !== asked) member.change(index, { set, asked });
    }
    set.members = members.map(([member]) => member);
    set.change(index, { held: true, turns: set.now.turns + 1 + call.repeats });
    this.count({ handed: call.watch_total * (1 + call.repeats) });
  }

  endWait(step, position) {
    const { call, index } = step;
    if (!call.enterStep) this.beginWait(step);
    this.count({ waits: 1 + call.repeats });
    const set = (step.set = this.setOf(call, step.thread));
    if (set.kind !== "epoll") set.change(index, { held: false });
    step.ready = call.watches.filter(([fd, , ready]) => ready && fd >= 0).map(([fd, , ready]) => [this.descriptorAt(fd), ready]);
    for (const [descriptor, returned] of step.ready) {
      descriptor.change(index, { returned, news: false, measured: false });
      if (returned & OUT) descriptor.change(index, { blocked: false });
      if (returned & IN && descriptor.now.receive === 0) this.foresee(descriptor, position);
      if (descriptor.kind === "wake-up" && descriptor.now.asked & EDGE) descriptor.change(index, { receive: 0 });
      this.takeWakeUp(descriptor, step);
      set.returned.push(descriptor);
      step.touches.push(descriptor);
    }
  }

  // A wait says that input has come, but not how much. The next call on the descriptor does.
  foresee(descriptor, position) {
    const { fd, read } = descriptor.now;
    const next = this.events.slice(position, position + 200).find(({ type, call }) => type === "call" && call.fd === fd)?.call;
    const bytes = next?.connection ? next.total_read + next.receive_queue - read : 0;
    descriptor.change(this.last, { receive: descriptor.kind === "connection" ? bytes : 1, guessed: true });
  }

  take_create(step, call, descriptor) {
    if (descriptor && /pipe|socketpair/.test(call.name)) this.byFd.set(call.argument, descriptor);
    if (descriptor) descriptor.madeBy = call.name;
  }

  take_accept(step, call, listener) {
    listener.change(step.index, { receive: call.receive_queue, guessed: false });
    if (!call.connection) return;
    const connection = (step.newcomer = this.connectionOf(call));
    this.open(connection, call.result);
    if (!this.hasActs) connection.change(step.index, { client: "connected" });
    connection.lastStep = step;
    step.touches.push(connection);
  }

  take_read(step, call, descriptor) {
    if (!descriptor) return;
    if (descriptor.kind !== "connection") {
      this.takeWakeUp(descriptor, step);
      if (descriptor.kind !== "file") descriptor.change(step.index, { receive: 0 });
      return;
    }
    this.count({ reads: 1 + call.repeats });
    if (call.result > 0 && !call.peeking) step.packets = this.packetsIn(descriptor, "read", call.total_read - call.result, call.data);
    if (call.result === 0 || call.error === "ECONNRESET") descriptor.change(step.index, { client: "gone", closing: true });
  }

  take_write(step, call, descriptor) {
    if (!descriptor) return;
    const { receive, waitingSince } = descriptor.now;
    const taken = Math.max(call.result, 0);
    if (descriptor.kind === "connection") {
      this.count({ writes: 1 + call.repeats });
      step.packets = this.packetsIn(descriptor, "write", call.total_written - taken, call.data.slice(0, taken));
      descriptor.change(step.index, { blocked: taken < call.size && (!call.error || call.error === "EAGAIN") });
      if (!waitingSince || taken === 0) return;
      const answer = { time: step.time - waitingSince.time, calls: step.tally.calls - waitingSince.tally.calls };
      descriptor.change(step.index, { waitingSince: null, answer });
    } else if (descriptor.kind === "file") {
      descriptor.change(step.index, { receive: call.writes_through ? receive : receive + taken });
    } else if (descriptor.kind === "wake-up" && taken > 0) {
      descriptor.change(step.index, { receive: receive + 1, news: true });
      descriptor.writeStep = step;
    }
  }

  take_sync(step, call, file) {
    if (file && !call.error) file.change(step.index, { receive: Math.max(file.now.receive - call.covered, 0), synced: call.covered });
  }

  take_close(step, call, descriptor) {
    step.closesCopy = descriptor !== null && descriptor.copies-- > 0;
    if (step.closesCopy) return;
    descriptor?.change(step.index, { phase: "closed", set: null, asked: 0, returned: 0 });
    this.byFd.delete(call.fd);
  }

  take_epoll_ctl(step, call, descriptor) {
    step.set = this.setOf(call);
    this.count({ handed: 1 + call.repeats });
    if (call.error || !descriptor) return;
    if (call.argument === EPOLL_CTL_DEL) descriptor.change(step.index, { set: null, asked: 0 });
    else descriptor.change(step.index, { set: step.set, asked: call.watches[0][1], news: true });
  }

  // After a fork, a descriptor stays open until both processes have closed it.
  take_spawn(step, call) {
    if (call.name === "fork") for (const descriptor of new Set(this.byFd.values())) descriptor.copies++;
    step.thread.spawns.push(step);
  }

  take_start(step, call) {
    Object.assign(step.thread, { startStep: step, parent: this.threads.get(call.argument) });
    step.thread.parent?.children.push(step.thread);
  }

  take_notify(step, call) {
    this.notices.set(call.object, step);
  }

  take_await(step, call) {
    const notice = this.notices.get(call.object);
    if (notice && notice.thread !== step.thread && notice.time > call.entered) step.from = { step: notice };
  }
}
