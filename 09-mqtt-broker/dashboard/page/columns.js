// The lists that the page has, and how each shows its rows.
import { bytes, count, element, longTime, visible } from "./show.js";

const text = (title, key) => ({ title, className: "text", show: (row) => visible(row[key]) });
const plain = (title, show) => ({ title, className: "", show });
const number = (title, key, format = count) => ({ title, className: "number", show: (row) => format(row[key]) });
const minor = (column) => ({ ...column, className: `${column.className} minor` }); // not in a narrow window
const bad = (words) => element("span", "bad", words);
const ago = (seconds) => `${longTime(seconds)} ago`;

// A narrow window may break it before the port.
function address(peer) {
  const [host, port = ""] = peer.split(/(?=:\d+$)/);
  return element("span", "", host, element("wbr"), port);
}

function queued(row) {
  const mark = row.stalled ? "stalled" : row.full && "full";
  return mark ? element("span", "", element("span", "mark bad", mark), count(row.queued)) : count(row.queued);
}

const DROPPED = number("Dropped", "dropped", (n) => (n > 0 ? bad(count(n)) : "0"));

const MESSAGE = [
  text("Topic", "topic"),
  { title: "Payload", className: "text", show: (row) => (row.payload === null ? element("i", "note", "not text") : visible(row.payload)) },
  number("Size", "payload_bytes", bytes),
  number("QoS", "qos"),
];

export const LISTS = new Map(Object.entries({
  clients: {
    title: "Clients", hint: "Search ids, users and addresses",
    columns: [
      { ...text("Client", "client"), sort: "" },
      minor(text("User", "user")),
      { title: "Address", className: "address", show: (row) => (row.online ? address(row.address) : `last seen ${ago(row.offline_seconds)}`) },
      minor(plain("MQTT", (row) => row.protocol)),
      minor(plain("Loop", (row) => row.loop)),
      minor(plain("Session", (row) => (row.stored ? "on disk" : "in memory"))),
      minor(number("Filters", "subscriptions")),
      minor(number("In flight", "in_flight")),
      { title: "Queued", className: "number", show: queued, sort: "queued" },
      minor(number("Queue size", "queued_bytes", bytes)),
      { ...DROPPED, sort: "dropped" },
    ],
  },
  subscriptions: {
    title: "Subscriptions", hint: "Search filters and client ids",
    columns: [
      text("Filter", "filter"),
      text("Client", "client"),
      plain("State", (row) => (row.online ? "online" : "offline")),
      number("QoS", "qos"),
    ],
  },
  queues: {
    title: "Work queues", hint: "Search names",
    columns: [
      text("Name", "name"),
      plain("State", (row) => (row.full ? bad("full") : "has room")),
      minor(number("Members", "members")),
      number("Waiting", "waiting"),
      minor(number("In flight", "in_flight")),
      minor(number("Queue size", "queued_bytes", bytes)),
      DROPPED,
    ],
  },
  retained: { title: "Retained", hint: "Search topics", columns: MESSAGE },
  delayed: { title: "Delayed", hint: "Search topics", columns: [...MESSAGE, number("Due in", "due_in_seconds", longTime)] },
  drops: {
    title: "Drops", hint: "Search client ids and work queues",
    columns: [
      text("Client or work queue", "name"),
      DROPPED,
      minor(number("Latest", "seconds_ago", ago)),
      { title: "Because", className: "words", show: (row) => row.cause },
    ],
  },
}));
