// One row in a dialog of its own: every column, with its texts whole, and for a client its filters.
import { LISTS } from "./columns.js";
import { count, element, load, parameters, update, visible } from "./show.js";

const MOST_FILTERS = 200;

const dialog = document.getElementById("details");
const fields = dialog.querySelector("dl");
let latestRequest = 0;

const field = (title, className, ...values) => [element("dt", "note", title), element("dd", className, ...values)];

function columnsOf(list, row) {
  return LISTS.get(list).columns.flatMap(({ title, className, show }) =>
    field(title, className.startsWith("text") ? "text" : "", show(row)));
}

async function filtersOf(key) {
  const { total, rows } = await load(`api/subscriptions?${parameters({ client: key, limit: MOST_FILTERS })}`);
  const lines = rows.map((row) => element("div", "text", visible(row.filter), element("span", "note", `  QoS ${row.qos}`)));
  if (total > rows.length) lines.push(element("div", "note", `and ${count(total - rows.length)} more, under Subscriptions`));
  return field("Subscribes to", "", ...(total > 0 ? lines : ["nothing"]));
}

// The row is shown at once as the list has it, and then asked for whole. It may have gone by then.
export async function showDetails(list, key, row) {
  const request = ++latestRequest;
  update(fields, columnsOf(list, row));
  dialog.showModal();
  let whole;
  try {
    const { rows } = await load(`api/${list}?${parameters({ row: key })}`);
    whole = [...columnsOf(list, rows[0] ?? row), ...(list === "clients" ? await filtersOf(key) : [])];
  } catch (error) {
    whole = [...columnsOf(list, row), ...field("No answer", "bad", error.message)];
  }
  if (request === latestRequest) update(fields, whole);
}

dialog.querySelector("button").addEventListener("click", () => dialog.close());
