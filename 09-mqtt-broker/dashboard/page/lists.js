// The searchable, paged lists. Which one is shown lives in the address: #list=clients&q=lamp.
import { LISTS } from "./columns.js";
import { showDetails } from "./details.js";
import { count, element, load, parameters, update } from "./show.js";

const ROWS = 20;
const REFRESH_MS = 2000;
const TYPING_MS = 200;

const [tabs, search, range, previous, next] =
  ["tabs", "search", "range", "previous", "next"].map((id) => document.getElementById(id));
const head = document.querySelector("#list thead");
const body = document.querySelector("#list tbody");

let view; // { list, q, sort }
let trail = []; // the key that each page after the first begins after
let page; // the answer that is shown
let latestRequest = 0;
let timer;

// A button that is really disabled would lose the keyboard's focus.
function setEnabled(button, isEnabled) {
  button.ariaDisabled = String(!isEnabled);
}

function onPress(button, action) {
  button.addEventListener("click", () => button.ariaDisabled === "true" || action());
}

function link(title, toView) {
  const made = element("a", "", title);
  made.href = `#${parameters(toView)}`;
  return made;
}

function showControls() {
  update(tabs, [...LISTS].map(([list, { title }]) => {
    const tab = link(title, { list, q: view.q });
    if (list === view.list) tab.ariaCurrent = "page";
    return tab;
  }));
  update(head, [element("tr", "", ...LISTS.get(view.list).columns.map(({ title, className, sort }) => {
    const cell = element("th", className, sort === undefined ? title : link(title, { ...view, sort }));
    if (sort === view.sort) cell.ariaSort = sort ? "descending" : "ascending";
    return cell;
  }))]);
  search.placeholder = LISTS.get(view.list).hint;
}

// The first cell opens the row's details. Text in the others is clipped to a few lines.
function cell(column, row, isFirst) {
  const shown = column.show(row);
  if (isFirst) return element("td", column.className, element("button", "open", shown));
  return element("td", column.className, column.className.startsWith("text") ? element("div", "", shown) : shown);
}

function showPage(answer) {
  const { total, before, rows } = answer;
  if (rows.length === 0 && trail.length > 0) { // this page's rows have all gone
    turnTo(trail.slice(0, -1));
    return;
  }
  page = answer;
  const { columns } = LISTS.get(view.list);
  update(body, rows.map((row) => element("tr", row.online === false ? "offline" : "",
    ...columns.map((column, i) => cell(column, row, i === 0)))));
  range.textContent = rows.length > 0 ? `${count(before + 1)}–${count(before + rows.length)} of ${count(total)}` : "none";
  setEnabled(next, page.next !== null);
}

// An answer that a later request has overtaken is thrown away.
async function refresh() {
  const request = ++latestRequest;
  clearTimeout(timer);
  setEnabled(previous, trail.length > 0);
  try {
    if (!document.hidden) {
      const answer = await load(`api/${view.list}?${parameters({ q: view.q, sort: view.sort, limit: ROWS, after: trail.at(-1) })}`);
      if (request === latestRequest) showPage(answer);
    }
  } catch (error) {
    if (request === latestRequest) range.textContent = error.message;
  }
  if (request === latestRequest) timer = setTimeout(refresh, REFRESH_MS);
}

// If the page became shorter, the browser would scroll up. So the list keeps the height that is in sight.
function keepScrollPosition() {
  const section = document.getElementById("list");
  const { top, bottom } = section.getBoundingClientRect();
  section.style.minHeight = scrollY > 0 ? `${Math.min(bottom, innerHeight) - top}px` : "";
}

function turnTo(newTrail, delayMs = 0) {
  keepScrollPosition();
  trail = newTrail;
  setEnabled(next, false);
  latestRequest++;
  clearTimeout(timer);
  timer = setTimeout(refresh, delayMs);
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const list = LISTS.has(asked.get("list")) ? asked.get("list") : "clients";
  keepScrollPosition();
  if (list !== view?.list) update(body, []);
  view = { list, q: asked.get("q") ?? "", sort: asked.get("sort") ?? "" };
  search.value = view.q;
  showControls();
  turnTo([]);
}

export function startLists() {
  search.addEventListener("input", () => {
    view.q = search.value;
    history.replaceState(null, "", `#${parameters(view)}`);
    showControls();
    turnTo([], TYPING_MS);
  });
  onPress(previous, () => turnTo(trail.slice(0, -1)));
  onPress(next, () => turnTo([...trail, page.next]));
  body.addEventListener("click", ({ target }) => {
    const index = target.closest(".open")?.closest("tr").sectionRowIndex;
    if (index !== undefined) showDetails(view.list, page.keys[index], page.rows[index]);
  });
  addEventListener("hashchange", followAddress);
  followAddress();
}
