// What lies under the pointer: its tooltip, and what a click on it selects.

import { jump } from "../address.js";
import { ask, latestOnly } from "../api.js";
import { duration, quantity } from "../format.js";
import { spanOf, zoneSelection } from "../navigate.js";
import { change, state } from "../state.js";
import { barName } from "./lanes.js";
import { BAR_FIELDS, barAt, levelOf, SKIPPED, UNFINISHED } from "./picture.js";
import { pointAt } from "./plots.js";
import { nsPerPixel, rowAt, scene, timeAt } from "./scene.js";

/** @import { Label, Lane } from "../answers.js" */
/** @import { Selection } from "../state.js" */
/** @import { Bar, Level, Picture } from "./picture.js" */
/** @typedef {{ lane: Lane, level: number, time: number, bar?: Bar, merged?: Label }} Hit */

/** How far off a thin thing the pointer may be, in pixels. */
const REACH = 4;
const pick = latestOnly();

/** @type {(picture: Picture, level: Level, time: number) => Partial<Hit>} */
function findInLevel(picture, { bars, cells }, time) {
  for (let at = 0; at < bars.length; at += BAR_FIELDS)
    if (time >= bars[at] && time < bars[at] + bars[at + 1])
      return { bar: barAt(picture, bars, at) };
  const column = Math.floor((time - picture.from) / picture.step);
  for (let away = 0; cells && away <= REACH; away++)
    for (const near of [column - away, column + away])
      if (cells[near])
        return {
          merged: picture.labels[cells[near] >>> 8],
          time: picture.from + (near + 0.5) * picture.step,
        };
  return {};
}

/** @type {(x: number, y: number) => Hit | undefined} */
export function hitAt(x, y) {
  const { picture } = scene;
  const place = rowAt(y);
  if (!picture || !place) return undefined;
  for (const { lane, top, pitch, levels } of place.row.strips.toReversed()) {
    const index = Math.floor((y - place.y - top) / pitch);
    const level = index < levels && levelOf(picture, lane.id, index);
    const found = level ? findInLevel(picture, level, timeAt(x)) : {};
    if (found.bar || found.merged) return { lane, level: index, time: timeAt(x), ...found };
  }
  return undefined;
}

/** @param {Hit} hit */
function around({ lane, time }) {
  const reach = nsPerPixel() * (lane.kind === "marks" ? REACH : 1);
  return { from: Math.floor(time - reach), to: Math.ceil(time + reach) };
}

/** @type {(x: number, y: number) => string[]} */
function describePlot(x, y) {
  const plot = rowAt(y)?.row.plot;
  const data = plot && scene.picture?.plots.get(plot.id);
  const [, low, high] = data ? pointAt(data, timeAt(x)) : [];
  if (!plot || low === undefined) return [];
  const values = [low, high].map((value) =>
    Number.isNaN(value) ? "NaN" : quantity(value, plot.unit),
  );
  return [[...new Set(values)].join(" – "), plot.name];
}

/** @type {(x: number, y: number, signal: AbortSignal) => Promise<string[]>} */
export async function describeAt(x, y, signal) {
  const hit = hitAt(x, y);
  if (!hit) return describePlot(x, y);
  const { lane, bar, merged } = hit;
  if (bar)
    return [
      barName(lane, bar),
      duration(bar.duration),
      bar.flags & UNFINISHED ? "Still open where the record ends" : "",
      bar.flags & SKIPPED ? "Its ZONE_END never ran" : "",
    ];
  if (lane.kind !== "marks") return [merged?.name ?? "", "The longest here: zoom in to see more"];
  const question = { track: Number(lane.track), ...around(hit), limit: 6 };
  const { events, more } = await ask("messages", question, signal);
  return [...events.map(({ text }) => text), more ? "…" : ""];
}

/** A fiber's bar leads to the zone that the fiber was in, and a CPU's to its thread.
 * @type {(hit: Hit, signal: AbortSignal) => Promise<Selection | null>} */
async function selectionOf(hit, signal) {
  const { lane, level, bar } = hit;
  const span = bar ? spanOf(bar) : around(hit);
  const track = Number(
    lane.kind === "cpus" || lane.kind === "fibers" ? (bar?.label ?? hit.merged)?.id : lane.track,
  );
  if (lane.kind === "frames") {
    const { frame } = await ask(
      "find-frame",
      { series: lane.series, time: Math.round(hit.time) },
      signal,
    );
    return frame ? { kind: "frame", at: [Number(lane.series), frame.index] } : null;
  }
  if (lane.kind !== "zones" && lane.kind !== "fibers")
    return { kind: "events", at: [track, span.from, span.to] };
  if (lane.kind === "zones" && bar) return { kind: "zone", at: [track, level, bar.start] };
  const { zone } = await ask("find", { on: track, level, ...span }, signal);
  return zone ? zoneSelection(zone) : null;
}

/** @param {Hit | undefined} hit */
export const select = (hit) =>
  pick(async (signal) => {
    const selection = hit ? await selectionOf(hit, signal) : null;
    // The frame bar, the budget and the steps to other frames are all for one series.
    if (selection?.kind === "frame" && selection.at[0] !== state.series)
      change({ series: selection.at[0], budget: 0 });
    jump({ selection, tab: selection ? "selection" : state.tab });
  });
