// The steps around this one, in order from left to right, with a lane for each thread. Every step
// is equally wide, since a run has calls of microseconds beside sleeps of seconds.

const LANE = 36, NAMES = 112;

// The size of a unit in rem. Where the picture leaves room, the lanes are drawn larger.
const laneUnit = (threads, runs) => (threads <= 3 && runs === 1 ? 1.3 : 1) / 24;

function drawLanes(svg, box, { run, step, shown, followed, goToStep, unit }) {
  const drawing = Drawing.begin(svg, box, remSize() * unit);
  const count = Math.floor((drawing.width - NAMES) / (drawing.width > 1200 ? 138 : 72));
  const width = (drawing.width - NAMES) / count;
  const first = Math.max(0, Math.min(step.index - Math.floor(count * 0.85), run.steps.length - count));
  const visible = run.steps.slice(first, first + count);
  const left = (index) => NAMES + (index - first) * width;
  const level = (thread) => (shown.threads.indexOf(thread) + 1.5) * LANE;
  const isShown = (other) => !other.thread || shown.threads.includes(other.thread);

  drawing.box(left(step.index), 0, width, (shown.threads.length + 1) * LANE, { fill: READY, opacity: 0.55, round: 5 });
  drawing.text(0, level(null), "clients", { size: 18, style: "soft" });
  for (const thread of shown.threads) {
    if (thread.at(step.index).phase === "absent") continue;
    drawing.text(0, level(thread), thread.name, { size: 18, style: "bold", room: NAMES - 8 });
    for (const { index } of visible) {
      const { phase } = thread.at(index);
      if (index > step.index || ["absent", "ended", "unseen"].includes(phase)) continue;
      const look = phase === "asleep" ? { stroke: SOFT, thick: 2, dashed: true } : { stroke: phase === "spinning" ? BAD : INK, thick: 5 };
      drawing.line(`M${left(index)} ${level(thread)}h${width}`, look);
    }
  }

  for (const other of visible.filter(isShown)) {
    const isFaded = other.index > step.index || (followed && !other.touches.includes(followed));
    const group = drawing.group(isFaded ? "step faded" : "step", () => goToStep(other.index));
    const connection = other.touches.find((descriptor) => descriptor.kind === "connection");
    const sleeps = other.thread?.at(other.index).phase === "asleep", isHollow = sleeps || other.act || (other.call && isWait(other.call));
    const colour = other.act?.kind === "give up" || other.act?.kind === "end" ? BAD : colourOf(connection);
    group.box(left(other.index) + 4, level(other.thread) - 14, width - 8, 28,
      { fill: sleeps ? NIGHT : isHollow ? WHITE : colour, stroke: sleeps ? undefined : colour, round: other.act ? 14 : 5 });
    group.text(left(other.index) + width / 2, level(other.thread), labelsOf(other),
      { size: 17, anchor: "middle", room: width - 14, fill: sleeps ? INK : isHollow ? colour : WHITE });
  }

  // An arrow runs along the gap between two lanes, so that it crosses no step.
  for (const { from, index, thread } of visible.filter(isShown)) {
    if (!from || index > step.index || from.step.index < first || !isShown(from.step)) continue;
    const stroke = colourOf(from.connection), down = Math.sign(level(thread) - level(from.step.thread));
    const x1 = left(from.step.index) + width / 2, y1 = level(from.step.thread) + down * 14;
    const x2 = left(index) + 16, gap = level(thread) - down * (from.connection ? 20 : 17);
    const group = drawing.group("passing");
    group.line(`M${x1} ${y1}V${gap}H${x2}v${down * 4}`, { stroke, thick: 3.5 });
    group.head(x2, level(thread) - down * 6, down * 90, stroke, 13);
  }
}
