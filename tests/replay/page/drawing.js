// Shapes and text in an SVG element. Text goes in as text nodes, never as markup.

const COLOURS = ["#0b5fc2", "#b85300", "#08794f", "#7a3fc0", "#00728a", "#7d5a1c"];
const INK = "#111a26", SOFT = "#4a5768", LINE = "#c3ccd8", NIGHT = "#dde3ec", PALE = "#f2f5f9";
const BAD = "#c4162f", READY = "#ffd23f", WHITE = "#fff";

const colourOf = (descriptor) => (descriptor?.kind === "connection" ? COLOURS[descriptor.number % COLOURS.length] : INK);
const remSize = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const makeRuler = (weight) =>
  Object.assign(document.createElement("canvas").getContext("2d"), { font: `${weight} 100px system-ui, sans-serif` });
const plainRuler = makeRuler(400), boldRuler = makeRuler(700);

const textWidth = (text, size, bold) => ((bold ? boldRuler : plainRuler).measureText(text).width * size) / 100;

class Drawing {
  constructor(parent) {
    this.parent = parent;
  }

  // Empties the element. One unit of the drawing is `scale` pixels.
  static begin(svg, box, scale) {
    svg.replaceChildren();
    const drawing = new Drawing(svg);
    drawing.width = box.width / scale;
    drawing.height = box.height / scale;
    svg.setAttribute("viewBox", `0 0 ${drawing.width} ${drawing.height}`);
    return drawing;
  }

  add(tag, attributes) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const name in attributes) if (attributes[name] !== undefined) element.setAttribute(name, attributes[name]);
    return this.parent.appendChild(element);
  }

  group(className, onPress) {
    const element = this.add("g", { class: `${className}${onPress ? " pressable" : ""}` });
    if (onPress) element.addEventListener("pointerdown", onPress);
    return new Drawing(element);
  }

  box(x, y, width, height, { fill = "none", stroke, thick = 2, dashed, round = 7, opacity } = {}) {
    this.add("rect", { x, y, width: Math.max(width, 0), height: Math.max(height, 0), rx: round, fill, stroke, opacity,
      "stroke-width": thick, "stroke-dasharray": dashed ? "7 5" : undefined });
  }

  // `words` is a text, or several of which the first that fits in `room` is taken. If none fits,
  // the last is made smaller, and then cut.
  text(x, y, words, { size = 20, room = Infinity, style = "", anchor, fill } = {}) {
    const widthOf = (text) => textWidth(text, size, style.includes("bold"));
    const choices = [words].flat();
    let text = choices.find((choice) => widthOf(choice) <= room) ?? choices.at(-1);
    size = Math.floor(size * Math.min(1, Math.max(room / widthOf(text), 0.78))); // few sizes draw faster
    while (text.length > 2 && widthOf(text) > room + 1) text = `${text.slice(0, -2)}…`;
    const element = this.add("text", { x, y, "font-size": size, class: style, "text-anchor": anchor });
    if (fill) element.style.fill = fill;
    element.textContent = text;
  }

  line(path, { stroke = INK, thick = 3, dashed } = {}) {
    this.add("path", { d: path, fill: "none", stroke, "stroke-width": thick, "stroke-dasharray": dashed ? "3 7" : undefined, "stroke-linecap": "round" });
  }

  // An arrowhead whose tip is at (x, y). It points right at 0 degrees, and down at 90.
  head(x, y, degrees, fill = INK, size = 14) {
    this.add("path", { d: `M0 0L${-size} ${-size * 0.6}V${size * 0.6}Z`, fill, stroke: WHITE, transform: `translate(${x} ${y}) rotate(${degrees})` });
  }

  // An S-shaped arrow that leaves and arrives level.
  arrow(x1, y1, x2, y2, look = {}) {
    const end = x2 - Math.sign(x2 - x1) * 10, middle = (x1 + end) / 2;
    this.line(`M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${end} ${y2}`, look);
    this.head(x2, y2, x2 > x1 ? 0 : 180, look.stroke);
  }

  moon(x, y, radius) {
    this.add("path", { d: "M.3-.95A1 1 0 1 0 .95.3A.75.75 0 0 1 .3-.95Z", fill: SOFT, transform: `translate(${x} ${y}) scale(${radius})` });
  }
}
