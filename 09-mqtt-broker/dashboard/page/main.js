// Asks for api/status once a second, and shows it: the charts, the loops, and the tiles.
import { drawCharts } from "./charts.js";
import { startLists } from "./lists.js";
import { bytes, count, element, load, longTime, shortTime, update } from "./show.js";

const REFRESH_MS = 1000;
const PATIENCE_MS = 2000; // the status needs no worker, so a healthy broker answers at once
const ZOOMS = [0.003, 0.01, 0.03, 0.1, 0.3, 1];
const ROLES = { boss: "accepts", http: "this page" };

// The share of a second that a full bar stands for. At a light load the loops are busy for well under
// 1% of the time, and true to scale every bar would look empty.
function zoomFor(loops) {
  const busiest = Math.max(...loops.map((loop) => 1 - loop.last_second.waiting_ratio));
  return ZOOMS.find((zoom) => zoom >= busiest);
}

function bar({ waiting_ratio: waiting, task_ratio: tasks }, zoom) {
  return element("div", "bar", ...Object.entries({ io: 1 - waiting - tasks, tasks }).map(([kind, ratio]) => {
    const part = element("span", kind);
    part.style.width = `${(100 * Math.max(ratio, 0) / zoom).toFixed(1)}%`;
    return part;
  }));
}

function loopRow(loop, zoom) {
  const lately = loop.last_second;
  return element("tr", loop.stuck ? "bad" : "",
    element("td", "", element("b", "", loop.name), element("span", "note", ROLES[loop.name] ?? "")),
    element("td", "number", count(loop.connections)),
    element("td", "wide", bar(lately, zoom)),
    element("td", "number", `${(100 * lately.waiting_ratio).toFixed(2)}%`),
    element("td", "number", count(lately.turns)),
    element("td", "number", loop.stuck ? "stuck" : shortTime(lately.longest_turn_seconds)),
    element("td", "number", shortTime(loop.longest_turn_seconds)));
}

function tile(title, value, ...notes) {
  return element("section", "", element("h2", "", title), element("b", "", value),
    ...notes.map((note) => element("p", "note", note)));
}

const warning = (isBad, text) => element("span", isBad ? "bad" : "", text);

function storeTile(store) {
  if (!store) return tile("Store", "off", "no --data-dir");
  return tile("Store", bytes(store.disk_bytes), `${count(store.syncs)} syncs`, `${bytes(store.pending_bytes)} to write`);
}

function bridgeTile(bridge) {
  if (!bridge) return tile("Bridge", "off", "no --bridge-address");
  return tile("Bridge", warning(!bridge.connected, bridge.connected ? "connected" : "down"),
    bridge.address, `${count(bridge.messages_up)} up, ${count(bridge.messages_down)} down`,
    warning(bridge.messages_set_aside > 0, `${count(bridge.messages_set_aside)} dead letters`));
}

function tiles({ broker, store, bridge }) {
  return [
    tile("Sessions", count(broker.sessions), `${count(broker.clients_online)} online`, `${count(broker.subscriptions)} subscriptions`),
    tile("Queued", count(broker.queued_messages), `${count(broker.delayed_messages)} delayed`,
      warning(broker.messages_dropped > 0, `${count(broker.messages_dropped)} dropped`), `${count(broker.refusals)} refused`),
    tile("Retained", count(broker.retained_messages), bytes(broker.retained_bytes)),
    tile("Memory", bytes(broker.memory_bytes), `of ${bytes(broker.memory_limit_bytes)}`),
    storeTile(store),
    bridgeTile(bridge),
  ];
}

function showState(text, isBad) {
  const state = document.getElementById("state");
  if (state.textContent !== text) state.textContent = text;
  state.classList.toggle("bad", isBad);
}

function show(status) {
  const stuck = status.loops.find((loop) => loop.stuck);
  showState(stuck ? `${stuck.name} is stuck` : "live", Boolean(stuck));
  document.body.classList.remove("stale");
  document.getElementById("about").textContent = `${status.version}, up ${longTime(status.broker.uptime_seconds)}`;
  drawCharts(status.history);
  const zoom = zoomFor(status.loops);
  document.getElementById("zoom").textContent = `where a full bar is ${count(1000 * zoom)} ms of the last second`;
  update(document.querySelector("#loops tbody"), status.loops.map((loop) => loopRow(loop, zoom)));
  update(document.getElementById("tiles"), tiles(status));
}

async function refresh() {
  try {
    if (!document.hidden) show(await load("api/status", PATIENCE_MS));
  } catch (error) {
    showState(`no answer (${error.message}); trying again`, true);
    document.body.classList.add("stale");
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
startLists();
