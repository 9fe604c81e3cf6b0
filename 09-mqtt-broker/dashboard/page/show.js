// What the other scripts share: fetching, making elements, and writing numbers.

// Fetches one of our JSON paths. A refusal becomes an error that gives the broker's reason.
export async function load(path, patienceMs = 15000) {
  // A base with a password in it, as in http://me:secret@host/, would make fetch throw.
  const url = new URL(path, location.origin + location.pathname);
  const answer = await fetch(url, { signal: AbortSignal.timeout(patienceMs) });
  if (!answer.ok) throw new Error((await answer.text()).trim());
  return answer.json();
}

// The part of an address after its ? or #. Empty values are left out.
export function parameters(object) {
  return new URLSearchParams(Object.entries(object).filter(([, value]) => value));
}

// A string among the children becomes a text node, so nothing is ever read as markup.
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function copyAttributes(from, to) {
  for (const { name } of [...to.attributes]) if (!from.hasAttribute(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) {
    // The page's policy forbids setting a style as an attribute, but not as a property.
    if (name === "style") to.style.cssText = value;
    else if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  }
}

// Makes the parent's children look like these. It changes the elements that are there where it can,
// so that selected text stays selected, and the keyboard's focus stays where it is.
export function update(parent, children) {
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
  children.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.nodeName !== child.nodeName || old.nodeType !== Node.ELEMENT_NODE) old.replaceWith(child);
    else {
      copyAttributes(child, old);
      update(old, [...child.childNodes]);
    }
  });
}

// Some emoji are several characters, held together by invisible ones: a joiner, or a flag's tags.
const PICTURE = String.raw`\p{Extended_Pictographic}[\p{Emoji_Modifier}\u{fe0f}]*`;
const FLAG = String.raw`\u{1f3f4}[\u{e0061}-\u{e007a}]{5}\u{e007f}`;
const HARMLESS = String.raw`${FLAG}|${PICTURE}(?:\u{200d}${PICTURE})+|\r?\n|\t`;
const UNSEEN = new RegExp(String.raw`(${HARMLESS})|[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]`, "gu");

// Spells out the characters that would be unseen, or would turn the text around.
export function visible(text) {
  return text.replace(UNSEEN, (c, harmless) => harmless ?? `\\u{${c.codePointAt(0).toString(16)}}`);
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

export const count = (number) => whole.format(number);
export const compact = (number) => brief.format(number);

export function bytes(number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; number >= 1024 && unit < units.length - 1; unit++) number /= 1024;
  return `${unit > 0 && number < 100 ? number.toFixed(1) : count(number)} ${units[unit]}`;
}

export function shortTime(seconds) {
  if (seconds === 0) return "0";
  if (seconds < 0.001) return `${count(seconds * 1e6)} µs`;
  return seconds < 1 ? `${compact(seconds * 1e3)} ms` : `${compact(seconds)} s`;
}

export function longTime(seconds) {
  const s = Math.floor(seconds);
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  if (s < 86400) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
  return `${Math.floor(s / 86400)} d ${Math.floor(s / 3600) % 24} h`;
}
