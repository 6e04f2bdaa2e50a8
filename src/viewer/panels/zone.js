// Everything about the selected zone.

import { ask, latestOnly, report } from "../api.js";
import { button, make } from "../dom.js";
import { count, duration, moment, percent } from "../format.js";
import { findZone, showZone, spanOf } from "../navigate.js";
import { change, state, trackName, watch } from "../state.js";
import { codePane, stackList } from "./code.js";
import { histogram } from "./histogram.js";
import { facts, later, muted, named, nothing, pane, panes, table, toolbar } from "./parts.js";

/** @import { ZoneDetail } from "../answers.js" */

/** The selected zone, which the timeline and the frame bar show whichever panel is open.
 * @type {Promise<unknown>} */
let loading = Promise.resolve();

/** Its flows come after it, since following them may take a pass over the trace.
 * @type {Promise<unknown>} */
let linking = Promise.resolve();

/** @param {AbortSignal} signal */
async function loadZone(signal) {
  if (state.selection?.kind !== "zone") return change({ zone: null, flows: [] });
  const [track, depth, start] = state.selection.at;
  const { zone } = await ask("zone", { track, depth, start }, signal);
  change({ zone, flows: [] });
  if (zone?.has_flows)
    linking = ask("flows", { track, depth, start }, signal).then(
      ({ flows }) => change({ flows }),
      report,
    );
}

export function trackSelectedZone() {
  const latest = latestOnly();
  watch(["selection"], () => {
    loading = latest(loadZone);
  });
}

/** @type {(zone: ZoneDetail, signal: AbortSignal) => Promise<HTMLElement>} */
async function inside(zone, signal) {
  const { track, depth, start } = zone;
  const { self, covered, waiting, children } = await ask(
    "children",
    { track, depth, start },
    signal,
  );
  /** @param {number} ns */
  const share = (ns) => `${duration(ns)} (${percent(ns / Math.max(1, zone.duration))})`;
  const times = facts(
    ["Self", share(self)],
    zone.duration > self + covered && [
      "Not shown",
      `${share(zone.duration - self - covered)} in the tracer or filtered out`,
    ],
    waiting !== undefined && ["Running", share(zone.duration - waiting)],
    waiting !== undefined && ["Waiting", share(waiting)],
    ...zone.annotations.map(({ key, text }) => /** @type {const} */ ([key, text])),
  );
  const below = table(
    children,
    [
      { title: "Children", text: named },
      { title: "Count", value: (child) => child.count },
      { title: "Total", value: (child) => child.total, format: duration, meter: true },
    ],
    showZone,
  );
  return make("div", "", times, children.length > 0 && below);
}

/** @type {(zone: ZoneDetail, signal: AbortSignal) => Promise<HTMLElement | null>} */
async function among(zone, signal) {
  const { site, buckets } = await ask("histogram", { site: zone.site.id }, signal);
  if (!site) return null;
  const ratio = zone.duration / Math.max(1, site.p50_ns);
  const verdict =
    ratio >= 2 &&
    make(
      "span",
      "bad",
      ` · ${ratio < 10 ? ratio.toFixed(1) : count(Math.round(ratio))}× the median`,
    );
  const summary = `median ${duration(site.p50_ns)} · 99th ${duration(site.p99_ns)} · max ${duration(site.max_ns)}`;
  const heading = make("h2", "", make("span", "", `One of ${count(site.count)}`, verdict));
  return make("div", "", heading, muted(summary), histogram(site, buckets, zone.duration));
}

/** @param {ZoneDetail} zone */
function lineage(zone) {
  const steps = zone.parents.flatMap((parent) => [
    " › ",
    button(parent.name, () => showZone(parent), "link"),
  ]);
  return make(
    "p",
    "muted",
    trackName(zone.track),
    zone.depth > steps.length / 2 && " › …",
    ...steps,
  );
}

/** @param {ZoneDetail} zone */
async function flowList(zone) {
  await linking;
  const others = state.flows
    .flat()
    .filter((end) => end.track !== zone.track || end.start !== zone.start);
  const links = others.map((end) =>
    button(`${end.name} on ${trackName(end.track)}`, () => showZone(end), "link"),
  );
  return links.length > 0 && facts(...links.map((link) => /** @type {const} */ (["Flow", link])));
}

/** @param {AbortSignal} signal */
export async function zonePanel(signal) {
  await loading;
  const { zone } = state;
  if (!zone) return nothing("This trace has no such zone");
  const { site } = zone;
  const { locations } = await ask("stack", { stack: zone.stack }, signal);
  const code = codePane();
  code.show(site);
  const steps = ["Previous", "Next", "Slowest"].map((title) =>
    button(title, () => findZone(title.toLowerCase(), { site: site.id })),
  );
  const note = zone.unfinished
    ? "Still open where the record ends."
    : zone.skipped && "Its ZONE_END never ran.";
  return panes(
    pane(
      null,
      make("h3", "", named(site), make("span", "figure", duration(zone.duration))),
      lineage(zone),
      note && make("p", "warning", note),
      facts(
        ["Start", moment(zone.start, 3)],
        ["Duration", `${count(zone.duration)} ns`],
        !!site.category && ["Category", site.category],
      ),
      zone.has_flows && later(flowList(zone), ""),
      later(inside(zone, signal), ""),
    ),
    pane(
      null,
      later(among(zone, signal), ""),
      toolbar(
        ...steps,
        button("Use as range", () => change({ range: spanOf(zone), tab: "statistics" })),
      ),
      locations.length > 0 && make("h2", "", "Stack"),
      stackList(zone.stack, locations, code.show),
    ),
    code.element,
  );
}
