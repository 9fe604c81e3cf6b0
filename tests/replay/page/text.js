// Numbers, flags and bytes as words. Recorded bytes arrive as a string with one character a byte.

// poll's and epoll's bits have the same values, and the recording gives select's in that form too.
const IN = 0x1, OUT = 0x4, ERR = 0x8, HUP = 0x10, RDHUP = 0x2000;
const ONESHOT = 2 ** 30, EDGE = 2 ** 31;
const EPOLL_CTL_ADD = 1, EPOLL_CTL_DEL = 2;
const FLAG_NAMES = [[IN, "IN"], [OUT, "OUT"], [ERR, "ERR"], [HUP, "HUP"], [0x20, "NVAL"],
  [RDHUP, "RDHUP"], [2 ** 28, "EXCLUSIVE"], [ONESHOT, "ONESHOT"], [EDGE, "ET"]];

const numberFormat = new Intl.NumberFormat("en");
const number = (value) => numberFormat.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const flagNames = (mask) => FLAG_NAMES.filter(([bit]) => mask & bit).map(([, name]) => name);

function duration(microseconds) {
  if (microseconds < 1000) return `${Math.round(microseconds)} µs`;
  if (microseconds < 1e6) return `${Math.round(microseconds / 1000)} ms`;
  return `${(microseconds / 1e6).toFixed(1)} s`;
}

function listed(words, most = 4) {
  const shown = words.length > most ? [...words.slice(0, most - 1), `${words.length - most + 1} more`] : words;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

// Control characters, and those that turn the direction of writing, are spelled out.
function readable(bytes) {
  const text = new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
  return text.replace(/\p{C}/gu, (c) => (c === "\n" ? "\\n" : `\\u{${c.codePointAt(0).toString(16)}}`));
}

// A short message in quotes, or "" for one that is long or is not text.
function quoted(bytes, length) {
  const text = readable(bytes);
  return bytes.length === length && !/\ufffd|\\u\{/.test(text) ? `“${text}”` : "";
}
