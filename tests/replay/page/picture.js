// The state at one step: the clients on the left, the kernel in the middle, the threads on the right.
// Each descriptor is a row, so bytes travel level, from a client through its socket to a thread.

const HEADING = 62, SMALL_ROW = 38, LEAST_ROW = 96, GREATEST_ROW = 220, LEAST_CARD = 56, GAP = 6;

const pictureHeight = ({ connections, others, threads }) =>
  HEADING + GAP + Math.max(connections * LEAST_ROW + others * SMALL_ROW, threads * LEAST_CARD);

class Picture {
  // `view` has the run, its cast, the step, the followed connection, and what to do on a press.
  constructor(svg, box, view) {
    Object.assign(this, view);
    this.index = this.step.index;
    const scale = Math.min(box.height / view.neededHeight, box.width / 900, remSize() / 16);
    this.drawing = Drawing.begin(svg, box, scale);
    this.placeColumns(this.drawing.width);
    this.placeRows(this.drawing.height);
    this.drawHeadings();
    for (const [descriptor, row] of this.rows) this.drawRow(descriptor, row);
    for (const [thread, card] of this.cards) this.drawThread(thread, card);
    this.drawCall();
    this.drawPassing();
  }

  placeColumns(width) {
    const span = (from, to) => ({ x: from * width, width: (to - from) * width, end: to * width, middle: ((from + to) / 2) * width });
    this.hasSets = this.cast.sets.size > 0;
    this.columns = { clients: span(0.002, 0.175), kernel: span(0.2, 0.775), fd: span(0.21, 0.275),
      queues: span(0.278, this.hasSets ? 0.475 : 0.76), asked: span(0.485, 0.612), ready: span(0.618, 0.69),
      returned: span(0.696, 0.764), threads: span(0.812, 0.975) };
  }

  placeRows(height) {
    const { connections, others, threads } = this.shown;
    const roomy = (height - HEADING - GAP - connections.length * LEAST_ROW * 1.5) / Math.max(others.length, 1);
    const small = Math.max(SMALL_ROW, Math.min(roomy, 54));
    const tall = Math.min(GREATEST_ROW, (height - HEADING - GAP - others.length * small) / Math.max(connections.length, 1));
    const isListener = (descriptor) => descriptor.kind === "listener";
    this.rows = new Map();
    let y = HEADING;
    for (const descriptor of [...others.filter(isListener), ...connections, ...others.filter((other) => !isListener(other))]) {
      const rowHeight = (descriptor.kind === "connection" ? tall : small) - GAP;
      this.rows.set(descriptor, { y, height: rowHeight, middle: y + rowHeight / 2 });
      y += rowHeight + GAP;
    }
    this.bottom = y;
    const top = 34, card = Math.min(110, (height - top) / Math.max(threads.length, 1));
    const first = Math.max(top, Math.min((HEADING + y - card * threads.length) / 2, height - card * threads.length));
    this.cards = new Map(threads.map((thread, i) => [thread, { y: first + i * card, height: card - GAP, middle: first + i * card + (card - GAP) / 2 }]));
  }

  drawHeadings() {
    const { drawing, run, shown } = this, { clients, kernel, fd, queues, asked, ready, returned, threads } = this.columns;
    const some = (part, whole) => (part.length < whole ? ` (${part.length} of ${number(whole)})` : "");
    const title = (column, text, x = column.x) => drawing.text(x, 17, text, { size: 21, style: "bold", room: column.width });
    const under = (column, text, y, style) => drawing.text(column.middle, y, text, { size: drawing.width < 1100 ? 15 : 16, anchor: "middle", room: column.width, style });
    drawing.box(kernel.x, 0, kernel.width, this.bottom + 2, { fill: PALE, round: 10 });
    title(clients, `Clients${some(shown.connections, run.connections.length)}`);
    if (!run.hasActs) drawing.text(clients.x, 42, "inferred", { size: 17, style: "soft inferred" });
    title(queues, "Kernel", fd.x);
    drawing.text(fd.x, 42, ["sockets; ≈ marks what is inferred", "sockets (≈ inferred)"], { size: 17, style: "soft", room: queues.end - fd.x });
    title(threads, `Threads${some(shown.threads, run.threads.size)}`);
    if (!this.hasSets) return;
    const [set] = this.cast.sets;
    const { held, turns } = set.at(this.index);
    under(asked, { epoll: "interest list", select: "fd_set", poll: "pollfd array" }[set.kind], 18, "bold");
    under(asked, set.kind === "epoll" ? ["kept by the kernel", "in the kernel"] : held ? [`handed over ${counted(turns, "time")}`, `copy no. ${number(turns)}`] : ["the kernel has forgotten it", "forgotten"], 42, "soft");
    under(ready, set.kind === "epoll" ? ["ready list", "ready"] : "ready", 18, "bold");
    under(ready, "inferred", 42, "soft inferred");
    under(returned, "the wait", 18, "bold");
    under(returned, "returned", 42, "bold");
  }

  drawRow(descriptor, row) {
    const state = descriptor.at(this.index), { kernel, fd } = this.columns;
    const isConnection = descriptor.kind === "connection";
    const isFaded = this.followed && isConnection && descriptor !== this.followed;
    const group = this.drawing.group(`row ${descriptor.kind}${isFaded ? " faded" : ""}`, isConnection && (() => this.follow(descriptor.name)));
    if (isConnection && state.client !== "absent") this.drawClient(group, descriptor, state, row);
    if (state.phase === "absent") return;
    const isOpen = state.phase === "open", isCurrent = this.step.thread && this.step.touches.includes(descriptor);
    group.box(kernel.x + 5, row.y, kernel.width - 10, row.height, { fill: isOpen ? WHITE : "none", dashed: !isOpen,
      stroke: isConnection || isCurrent ? colourOf(descriptor) : LINE, thick: isCurrent ? 4 : 1.5 });
    const name = (text, y, look) => group.text(fd.x + 3, y, text, { room: fd.width - 4, ...look });
    if (state.phase === "backlog") {
      name("no fd", row.middle - 11, { size: 18, style: "soft" });
      name("yet", row.middle + 11, { size: 18, style: "soft" });
    } else {
      name(`fd ${state.fd}`, row.middle, { size: isConnection ? 23 : 18, style: "bold", fill: isOpen ? colourOf(descriptor) : SOFT });
    }
    if (state.phase === "closed") group.text(this.columns.queues.x, row.middle, "closed", { style: "soft" });
    else if (isConnection) this.drawQueues(group, descriptor, state, row);
    else this.drawOther(group, descriptor, state, row);
    if (this.hasSets && isOpen) this.drawWatch(group, descriptor, state, row);
  }

  drawClient(group, connection, state, row) {
    const { clients, kernel } = this.columns, colour = colourOf(connection);
    const isCurrent = state.did === this.step, isStuck = state.did?.act.kind === "give up" && state.written === state.received;
    const isGone = state.client === "gone";
    group.box(clients.x, row.y, clients.width, row.height, { fill: isCurrent && !isStuck ? colour : WHITE, stroke: isStuck ? BAD : colour, thick: isStuck ? 4 : 2, dashed: isGone });
    const lines = [[capitalised(clientName(connection)), 21, "bold", colour], ...this.clientLines(connection, state, isStuck)];
    const pitch = Math.min(27, (row.height - 6) / lines.length);
    lines.forEach(([words, size, style, fill], i) => group.text(clients.x + 9, row.middle + (i - (lines.length - 1) / 2) * pitch, words,
      { size, style, room: clients.width - 16, fill: isCurrent && !isStuck ? WHITE : fill }));
    const [inbound, outbound] = this.queueLevels(row), kind = isCurrent && state.did.act.kind;
    if (isGone) return;
    group.arrow(clients.end, inbound, kernel.x + 5, inbound, { stroke: kind === "send" ? colour : LINE, thick: kind === "send" ? 6 : 2 });
    group.arrow(kernel.x + 5, outbound, clients.end, outbound, { stroke: kind === "receive" ? colour : LINE, thick: kind === "receive" ? 6 : 2 });
  }

  clientLines(connection, state, isStuck) {
    const line = (words, style = "", fill) => [words, 17, style, fill];
    if (!state.did) return [line(`sent ≈ ${number(state.sent)}`), line(state.client === "gone" ? "has closed" : `was sent ${number(state.written)}`)];
    const { act } = state.did, { answer } = state;
    const totals = line([`sent ${number(state.sent)}, got ${number(state.received)}`, `got ${number(state.received)} of ${number(state.sent)}`], "soft");
    if (isStuck) {
      const owed = connection.isMqtt ? "a reply" : counted(state.sent - state.received, "byte");
      return [totals, line("still waits for", "bold", BAD), line(owed, "bold", BAD)];
    }
    const what = state.did.packets?.[0]?.name ?? contents(state.did, act.data, act.size);
    const did = { connect: "connected", send: [`sent ${what}`, `sent ${number(act.size)}`], receive: [`got ${what}`, `got ${number(act.size)}`], close: "has closed", lose: "was cut off", "give up": "waited" }[act.kind];
    const lines = [line(did)];
    if (act.size > SHORT_MESSAGE && act.size < state.sent) lines.push(line([`in all: sent ${number(state.sent)}`, `of ${number(state.sent)}`], "soft"));
    if (answer && act.size <= SHORT_MESSAGE && !connection.isMqtt && state.client !== "gone") lines.push(line(["answered after", "reply after"], "soft"), line(`${counted(answer.calls, "call")}, ${duration(answer.time)}`, "bold"));
    return lines;
  }

  queueLevels(row) {
    return [row.y + row.height * 0.28, row.y + row.height * 0.72];
  }

  drawQueues(group, connection, state, row) {
    const [inbound, outbound] = this.queueLevels(row), { call, type, subject } = this.step;
    const moved = (action) => (type === "call" && subject === connection && call.action === action && !call.peeking ? Math.max(call.result, 0) : 0);
    const isStranded = this.step.stranded === connection;
    const name = ["receive queue", "receive", ...(isStranded ? [""] : [])]; // "unread" can stand alone
    this.drawQueue(group, inbound, row.height * 0.38, { name, bytes: state.receive, guessed: state.guessed,
      gone: moved("read"), colour: isStranded ? BAD : colourOf(connection), note: isStranded ? " unread" : "" });
    this.drawQueue(group, outbound, row.height * 0.38, { name: ["send queue", "send"], bytes: state.send, gone: 0,
      passed: moved("write"), colour: colourOf(connection), note: state.blocked ? " full" : "" });
  }

  // A bar under a line of text. The bytes that this step took out are left as an outline.
  drawQueue(group, y, height, { name, bytes, guessed, gone, passed, colour, note }) {
    const { x, width, end } = this.columns.queues;
    const barHeight = Math.min(height - 20, 46), top = y - barHeight / 2 + 10;
    const length = (count) => (count > 0 ? Math.max(8, Math.min(count / this.deepestQueue, 1) * width) : 0);
    const figure = `${guessed && bytes ? "≈ " : ""}${number(bytes)}${note}`;
    group.box(x, top, width, barHeight, { fill: NIGHT, round: 3 });
    if (gone || passed > bytes) group.box(x, top, length(Math.max(bytes + gone, passed ?? 0)), barHeight, { stroke: colour, dashed: true, round: 3 });
    group.box(x, top, length(bytes), barHeight, { fill: colour, round: 3 });
    group.text(x, top - 11, name, { size: 16, style: "soft", room: width - textWidth(figure, 19, true) - 8 });
    group.text(end, top - 11, figure, { size: 19, anchor: "end", style: bytes ? "bold" : "soft", fill: bytes ? colour : undefined });
  }

  drawOther(group, descriptor, state, row) {
    const { queues, returned } = this.columns, waiting = state.receive;
    const words = {
      listener: [`listener, ${state.guessed ? "≈ " : ""}${waiting} in the backlog`, `backlog: ${state.guessed ? "≈ " : ""}${waiting}`],
      file: [`file: the last sync covered ${counted(state.synced, "byte")}; ${number(waiting)} written since`, `file: ${number(state.synced)} synced, ${number(waiting)} written since`],
      "wake-up": [`${descriptor.madeBy ?? "wake-up"}, ${waiting ? "written to" : "for waking up"}`, descriptor.madeBy ?? "wake-up"],
      timer: ["timerfd"], signal: ["signalfd"],
    }[descriptor.kind] ?? ["another descriptor", "other"];
    const room = (descriptor.kind === "file" ? returned.end : queues.end) - queues.x;
    group.text(queues.x, row.middle, words, { size: 17, room, style: waiting ? "bold" : "soft", fill: this.step.stranded === descriptor ? BAD : undefined });
  }

  drawWatch(group, descriptor, state, row) {
    const { asked, ready, returned } = this.columns, isTall = descriptor.kind === "connection";
    const chip = (column, lines, look, style) => {
      const height = isTall ? Math.max(lines.length * 21 + 8, 50) : row.height - 8;
      group.box(column.x, row.middle - height / 2, column.width, height, { round: 5, thick: 1.5, ...look });
      lines.forEach((words, i) => group.text(column.middle, row.middle + (i - (lines.length - 1) / 2) * 21, words,
        { size: 17, anchor: "middle", room: column.width - 8, style }));
    };
    if (!state.set) return;
    const held = state.set.at(this.index).held, isCurrent = this.step.call?.action === "epoll_ctl" ? this.step.subject === descriptor
      : state.set.kind !== "epoll" && this.step.set === state.set && !(this.step.type === "call" && this.step.call.enterStep);
    const flags = flagNames(state.asked).join(" ") || "nothing";
    const owner = this.cast.sets.size > 1 && state.set.thread?.name;
    const trigger = state.set.kind === "epoll" && (state.asked & EDGE ? ["edge-triggered", "edge"] : ["level-triggered", "level"]);
    chip(asked, isTall ? [owner, flags, trigger].filter(Boolean) : [owner ? [`${owner}: ${flags}`, owner] : flags],
      isCurrent ? { fill: INK } : held ? { fill: NIGHT, stroke: SOFT } : { stroke: LINE, dashed: true }, isCurrent ? "white bold" : held ? "" : "soft");
    if (this.step.stranded === descriptor) chip(ready, isTall ? ["no new", "edge"] : ["no edge"], { stroke: BAD, thick: 3 }, "bad bold inferred");
    else if (isReady(state)) chip(ready, ["ready"], { fill: READY }, "bold inferred");
    if (state.returned) {
      const names = flagNames(state.returned);
      chip(returned, isTall && names.length === 2 ? names : [names.join(" ")], { fill: colourOf(descriptor) }, "white bold");
    }
  }

  drawThread(thread, card) {
    const { phase, step } = thread.at(this.index), { threads, kernel } = this.columns;
    if (phase === "absent") return;
    const group = this.drawing.group(`thread ${phase}`);
    const fill = { running: INK, spinning: BAD, blocked: SOFT, asleep: NIGHT }[phase] ?? WHITE;
    const style = fill === NIGHT || fill === WHITE ? "" : "white";
    group.box(threads.x, card.y, threads.width, card.height, { fill, stroke: fill === WHITE ? LINE : thread === this.step.thread ? INK : undefined, thick: 3, dashed: phase === "ended" });
    const where = step?.call.name.replace(/^pthread_/, "");
    const doing = { asleep: ["asleep in", where], blocked: ["held up in", where], unseen: [["in no recorded call", "not seen"]] }[phase] ?? [phase];
    const lines = card.height > 84 || doing.length === 1 ? doing : [[doing.join(" "), `in ${where}`, where]];
    const pitch = Math.min(26, (card.height - 4) / (lines.length + 1)), top = card.middle - (lines.length * pitch) / 2;
    group.text(threads.x + 10, top, thread.name, { size: 21, style: `bold ${style}`, room: threads.width - 42 });
    lines.forEach((words, i) => group.text(threads.x + 10, top + (i + 1) * pitch, words, { size: 18, style, room: threads.width - 18 }));
    if (phase === "asleep") group.moon(threads.end - 18, top, 10);

    // A dotted line shows what a sleeper waits on.
    if (phase !== "asleep" && phase !== "blocked") return;
    for (const [descriptor, row] of this.rows) {
      if (descriptor !== step.subject && !(step.set && descriptor.at(this.index).set === step.set)) continue;
      const middle = (kernel.end + threads.x) / 2;
      group.line(`M${threads.x} ${card.middle}C${middle} ${card.middle} ${middle} ${row.middle} ${kernel.end - 5} ${row.middle}`, { stroke: SOFT, dashed: true, thick: 2.5 });
    }
  }

  // Arrows between the thread and what this step's call touched, in the way that the news goes.
  drawCall() {
    const { step } = this, { kernel, threads } = this.columns, card = this.cards.get(step.thread);
    if (step.type !== "call" || !card) return;
    const comesIn = isWait(step.call) || ["read", "accept"].includes(step.call.action);
    for (const descriptor of step.newcomer ? [step.newcomer] : step.touches) {
      const row = this.rows.get(descriptor), look = { stroke: colourOf(descriptor), thick: 5 };
      if (row && comesIn) this.drawing.arrow(kernel.end - 5, row.middle, threads.x, card.middle, look);
      else if (row) this.drawing.arrow(threads.x, card.middle, kernel.end - 5, row.middle, look);
    }
  }

  drawPassing() {
    const { from, thread } = this.step, { end } = this.columns.threads;
    const start = this.cards.get(from?.step.thread), finish = this.cards.get(thread);
    if (!start || !finish) return;
    const stroke = colourOf(from.connection), far = this.drawing.width + 2;
    this.drawing.line(`M${end} ${start.middle}C${far} ${start.middle} ${far} ${finish.middle} ${end + 8} ${finish.middle}`, { stroke, thick: 4 });
    this.drawing.head(end, finish.middle, 180, stroke);
  }
}
