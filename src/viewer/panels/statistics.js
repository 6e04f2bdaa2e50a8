// Statistics for every zone, and for those that match the search.

import { ask } from "../api.js";
import { button, make } from "../dom.js";
import { count, counted, duration, moment } from "../format.js";
import { findZone, showZone } from "../navigate.js";
import { scope, state, trackName } from "../state.js";
import { later, located, muted, named, nothing, pane, panes, table, toolbar } from "./parts.js";

/** @import { NamedPlace, SiteStatistics } from "../answers.js" */
/** @import { Column } from "./parts.js" */

/** @type {Column<SiteStatistics>[]} */
const COLUMNS = [
  {
    title: "Zone",
    text: (row) =>
      make(
        "span",
        "",
        named(row),
        row.incomplete > 0 && muted(` · ${count(row.incomplete)} unfinished`),
      ),
  },
  { title: "Source", text: located },
  { title: "Count", value: (row) => row.count },
  { title: "Total", value: (row) => row.total_ns, format: duration, meter: true },
  { title: "Self", value: (row) => row.self_ns, format: duration, meter: true },
  { title: "Min", value: (row) => row.min_ns, format: duration },
  { title: "Median", value: (row) => row.p50_ns, format: duration },
  { title: "99th", value: (row) => row.p99_ns, format: duration },
  { title: "Max", value: (row) => row.max_ns, format: duration },
];

/** @param {number} omitted */
const leftOut = (omitted) =>
  omitted > 0 &&
  nothing(`${counted(omitted, "lesser name")} left out: a narrower search finds them`);

/** @param {AbortSignal} signal */
export async function statisticsPanel(signal) {
  const { zones, names } = await ask("statistics", scope(), signal);
  if (!zones.length) return nothing("No zones here");
  return pane(
    null,
    table(zones, COLUMNS, (row) => findZone("slowest", { site: row.id })),
    leftOut(names - zones.length),
  );
}

/** @param {NamedPlace[]} zones */
const instanceTable = (zones) =>
  table(
    zones,
    [
      { title: "Zone", text: named },
      { title: "Track", text: (zone) => muted(trackName(zone.track)) },
      { title: "Start", value: (zone) => zone.start, format: (time) => moment(time, 2) },
      { title: "Duration", value: (zone) => zone.duration, format: duration, meter: true },
    ],
    (zone) => showZone(zone, "search"),
  );

/** @param {AbortSignal} signal */
export async function searchPanel(signal) {
  const { query } = state;
  if (!query.trim())
    return nothing(
      "Press ",
      make("kbd", "", "/"),
      " and type part of a zone's name. * and ? are wildcards.",
    );
  const { zones, names, count: total } = await ask("statistics", { ...scope(), query }, signal);
  if (!zones.length) return nothing(`No zone matches “${query}”`);
  const slowest = ask("slowest", { ...scope(), query }, signal);
  const steps = ["Previous", "Next", "Slowest"].map((title) =>
    button(title, () => findZone(title.toLowerCase(), { query }, "search")),
  );
  const columns = COLUMNS.filter(({ title }) =>
    ["Zone", "Count", "Total", "Median", "Max"].includes(title),
  );
  return panes(
    pane(
      null,
      toolbar(...steps, muted(`${counted(total, "zone")} with ${counted(names, "name")}`)),
      table(zones, columns, (row) => findZone("slowest", { site: row.id }, "search")),
      leftOut(names - zones.length),
    ),
    later(slowest.then((answer) => pane("Slowest", instanceTable(answer.slowest)))),
  );
}
