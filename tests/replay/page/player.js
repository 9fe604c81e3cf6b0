// The controls. A position names one step of each run. Two runs keep pace by the scene's beats:
// the one that needs fewer steps for a beat waits at its last until the other has caught up.

const PLAY_MS = 1100;
const byId = (id) => document.getElementById(id);

function listPositions(runs, isWanted) {
  const positions = [], beats = runs.map((run) => {
    const lists = [];
    for (const step of run.steps) if (isWanted(run, step)) (lists[step.beat] ??= []).push(step);
    return lists;
  });
  const lastBeat = Math.max(...runs.map((run) => run.steps.at(-1).beat));
  const reached = runs.map(() => 0);
  for (let beat = 0; beat <= lastBeat; beat++) {
    const lists = beats.map((steps) => steps[beat] ?? []);
    for (let i = 0; lists.some((list) => i < list.length); i++) {
      lists.forEach((list, side) => (reached[side] = list[i]?.index ?? reached[side]));
      positions.push([...reached]);
    }
  }
  return positions;
}

class Panel {
  constructor(run, player) {
    Object.assign(this, { run, player, cast: new Cast(run) });
    this.element = byId("panels").appendChild(byId("panel").content.firstElementChild.cloneNode(true));
    this.uncounted = run.hasActs ? run.steps[run.opening].tally : NO_CALLS;
    this.part("h2").textContent = this.part("h2").title = run.label;
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  show(index, shared) {
    const { run, player } = this, step = run.steps[index];
    this.showCaption(step);
    const followed = player.followedIn(run);
    const view = { run, step, followed, cast: this.cast, shown: this.cast.at(index, followed), ...shared,
      follow: (name) => player.follow(name === player.followed ? "" : name),
      goToStep: (target) => player.goToStep(player.panels.indexOf(this), target) };
    new Picture(this.part(".picture svg"), this.part(".picture").getBoundingClientRect(), view);
    drawLanes(this.part(".lanes svg"), this.part(".lanes").getBoundingClientRect(), view);
  }

  showCaption(step) {
    const { call, tally } = step, source = this.run.sources.get(call?.caller), finding = findingAt(this.run, step);
    const text = readable(call?.text ?? "");
    this.part(".sentence").textContent = describeStep(step);
    this.part(".call").textContent = step.type === "enter" ? text.replace(/\) (=|has not).*/, ") …") : text;
    this.part(".place").textContent = source ? `${readable(source.file)}:${source.line}` : "";
    this.part(".source").textContent = source ? readable(source.text.trimEnd().replaceAll("\t", " ")) : "";
    this.part(".finding").textContent = finding?.text ?? "";
    this.part(".finding").classList.toggle("notice", !finding?.isFault);
    const since = (key) => Math.max(tally[key] - this.uncounted[key], 0);
    const counts = ["wait", "read", "write"].map((noun) => counted(since(`${noun}s`), noun));
    if (this.run.tally.handed > this.uncounted.handed && this.cast.sets.size > 0) counts.push(`${counted(since("handed"), "fd")} handed over`);
    this.part(".tally").textContent = counts.join(" · ");
  }
}

class Player {
  followed = "";
  timer = null;

  constructor(data) {
    this.runs = data.runs.map((recorded) => new Run(recorded));
    this.panels = this.runs.map((run) => new Panel(run, this));
    const most = (measure) => Math.max(...this.panels.map(measure));
    const threads = most(({ cast }) => cast.counts.threads), unit = laneUnit(threads, this.runs.length);
    this.shared = { unit, neededHeight: most(({ cast }) => pictureHeight(cast.counts)), deepestQueue: most(({ run }) => run.deepestQueue) };
    document.body.classList.toggle("beside", this.runs.length > 1);
    document.body.style.setProperty("--lanes", `${(threads + 1) * LANE * unit}rem`);
    this.showHeader(data);
    this.connectControls();
    this.opening = this.findOpening(data);
    this.listSteps();
    const linked = /^#(\d+)$/.exec(location.hash);
    if (linked) this.goTo(Number(linked[1]) - 1);
    else this.goToOpening();
  }

  showHeader(data) {
    const isFault = data.verdict !== undefined, lost = Math.max(...data.runs.map((run) => run.lost));
    document.title = byId("title").textContent = readable(data.title ?? "Replay");
    byId("about").textContent = (data.verdict ?? data.about ?? "").trim().split("\n").map(readable).join("\n");
    byId("about").classList.toggle("verdict", isFault);
    byId("cut").textContent = lost ? `This replay is cut: ${number(lost)} calls are left out of its middle.` : "";
    byId("moment").textContent = isFault ? "The fault" : "The scene";
  }

  // The step of each run at which the page opens.
  findOpening(data) {
    return this.runs.map((run) => {
      if (data.verdict === undefined) return run.opening;
      const fault = run.steps.findLastIndex((step) => step.call && step.call.index === data.fault_index);
      return fault < 0 ? run.last : fault;
    });
  }

  connectControls() {
    const actions = { first: () => this.goTo(0), back: () => this.move(-1), next: () => this.move(1),
      last: () => this.goTo(Infinity), moment: () => this.goToOpening(), play: () => this.play(!this.timer) };
    for (const id in actions) byId(id).addEventListener("click", actions[id]);
    byId("position").addEventListener("input", (event) => this.goTo(Number(event.target.value)));
    byId("speed").addEventListener("change", () => this.play(Boolean(this.timer)));
    const names = new Map(this.runs.flatMap((run) => run.connections).map((connection) => [connection.name, clientName(connection)]));
    byId("follow").append(new Option("All clients", ""), ...[...names].map(([name, words]) => new Option(`Follow ${words}`, name)));
    byId("follow").addEventListener("change", (event) => this.follow(event.target.value));

    // A presenter's clicker sends Page Up and Page Down.
    const keys = { ArrowLeft: actions.back, ArrowRight: actions.next, PageUp: actions.back, PageDown: actions.next,
      Home: actions.first, End: actions.last, " ": actions.play, m: actions.moment, Escape: () => this.follow(""),
      "[": () => this.skip(-1), "]": () => this.skip(1),
      f: () => this.follow(byId("follow").options[byId("follow").selectedIndex + 1]?.value ?? "") };
    addEventListener("keydown", (event) => {
      const action = keys[event.key] ?? keys[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      document.activeElement.blur(); // or the space bar would also press the button last clicked
      action();
    });
    addEventListener("resize", () => {
      this.drawOverview();
      this.show();
    });
  }

  followedIn(run) {
    return this.followed ? run.connections.find((connection) => connection.name === this.followed) : undefined;
  }

  listSteps() {
    const followed = new Map(this.runs.map((run) => [run, this.followedIn(run)]));
    this.positions = listPositions(this.runs, (run, step) => !this.followed || step.touches.includes(followed.get(run)));
    byId("position").max = this.positions.length - 1;
    this.drawOverview();
  }

  follow(name) {
    const [index] = this.positions[this.position];
    this.followed = byId("follow").value = name;
    this.listSteps();
    this.goTo(this.positions.findLastIndex(([step]) => step <= index));
  }

  goToOpening() {
    if (this.followed) this.follow("");
    this.goTo(this.positions.findIndex((position) => position.every((index, side) => index >= this.opening[side])));
  }

  goToStep(side, index) {
    const found = this.positions.findIndex((position) => position[side] >= index);
    this.play(false);
    this.goTo(found < 0 ? Infinity : found);
  }

  move(steps) {
    this.play(false);
    this.goTo(this.position + steps);
  }

  // To the next or the previous thing that a client does.
  skip(direction) {
    const isAct = (position) => this.runs.some((run, side) => {
      const index = this.positions[position][side], step = run.steps[index];
      return (step.act || step.newcomer && !run.hasActs) && index !== this.positions[position - 1]?.[side];
    });
    let position = this.position + direction;
    while (this.positions[position] && !isAct(position)) position += direction;
    this.move(position - this.position);
  }

  play(isOn) {
    clearInterval(this.timer);
    this.timer = null;
    byId("play").textContent = isOn ? "Pause" : "Play";
    if (!isOn) return;
    if (this.position === this.positions.length - 1) this.goTo(0);
    this.timer = setInterval(() => {
      this.goTo(this.position + 1);
      if (this.position === this.positions.length - 1) this.play(false);
    }, PLAY_MS / Number(byId("speed").value));
  }

  goTo(position) {
    this.position = Math.max(0, Math.min(position, this.positions.length - 1));
    this.show();
  }

  show() {
    byId("position").value = this.position;
    byId("count").textContent = `${number(this.position + 1)} of ${number(this.positions.length)}`;
    this.panels.forEach((panel, side) => panel.show(this.positions[this.position][side], this.shared));
  }

  // Behind the slider: a stripe for each step, in the colour of its connection.
  drawOverview() {
    const canvas = byId("overview"), context = canvas.getContext("2d");
    canvas.width = canvas.clientWidth;
    canvas.height = this.runs.length * 10;
    for (let x = 0; x < canvas.width; x++) {
      const position = this.positions[Math.round((x / canvas.width) * (this.positions.length - 1))];
      this.runs.forEach((run, side) => {
        const step = run.steps[position[side]], connection = step.touches.find((descriptor) => descriptor.kind === "connection");
        context.fillStyle = step.stranded || step.call?.repeats >= SPINNING ? BAD : connection ? colourOf(connection) : LINE;
        context.fillRect(x, side * 10, 1, 9);
      });
    }
  }
}

const player = new Player(JSON.parse(byId("data").textContent));
