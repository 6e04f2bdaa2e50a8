// Where each row of the timeline goes: plain data, apart from drawing.

import { state } from "../state.js";

/** @import { Lane, Plot, Track } from "../answers.js" */
/**
 * @typedef {object} Strip the place of one lane in a row
 * @property {Lane} lane
 * @property {number} top from the row's top
 * @property {number} pitch the height of each level
 * @property {number} levels
 *
 * @typedef {object} Row
 * @property {string} key
 * @property {string} title
 * @property {string} note
 * @property {number} indent
 * @property {number} top
 * @property {number} height
 * @property {Strip[]} strips
 * @property {boolean} folded
 * @property {boolean} foldable
 * @property {boolean} [heading] it only holds other rows
 * @property {Track} [track]
 * @property {Plot} [plot]
 *
 * @typedef {{ rows: Row[], pinned: Row[], pinnedHeight: number, height: number }} Layout
 */

export const GUTTER = 184;
export const RULER = 24;
const PADDING = 4;

/** Heights, in the order that a track's lanes are stacked. */
const PITCH = { marks: 13, states: 6, zones: 18, locks: 14, samples: 16, frames: 18, cpus: 16 };
const ORDER = Object.keys(PITCH);
/** @type {Record<string, string>} */
const NOTES = { fiber: "fiber", gpu: "GPU", spans: "async", handler: "signals" };

/** @param {string} key */
const isFolded = (key) => state.toggled.includes(key) !== (state.compact && key[0] !== "p");

/** @type {(key: string, title: string, more: Partial<Row>) => Row} */
function newRow(key, title, more) {
  const folded = isFolded(key);
  const usual = { note: "", indent: 0, top: 0, height: 26, strips: [], foldable: true };
  return { key, title, folded, ...usual, ...more };
}

/** @type {(key: string, title: string, lanes: Lane[], more: Partial<Row>) => Row} */
function laneRow(key, title, lanes, more) {
  const stacked = lanes.toSorted((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
  const tall = stacked.filter((lane) => PITCH[lane.kind] > PITCH.marks);
  const main = tall.find((lane) => lane.kind !== "locks") ?? stacked[0];
  const row = newRow(key, title, { foldable: stacked.length > 1 || main.levels > 1, ...more });
  let top = PADDING;
  for (const lane of row.folded ? [main] : stacked) {
    const strip = { lane, top, pitch: PITCH[lane.kind], levels: row.folded ? 1 : lane.levels };
    row.strips.push(strip);
    top += strip.pitch * strip.levels + 1;
  }
  row.height = Math.max(26, top + PADDING - 1);
  return row;
}

/** @type {(plot: Plot, indent: number) => Row} */
function plotRow(plot, indent) {
  const key = `v${plot.id}`;
  return newRow(key, plot.name, { plot, indent, height: isFolded(key) ? 26 : 44 });
}

/** @returns {Row[]} */
function allRows() {
  const { processes, tracks, lanes, plots, series } = state.info;
  const lanesOf = Map.groupBy(lanes, (lane) => lane.track);
  const childrenOf = Map.groupBy(tracks, (track) => track.parent ?? `p${track.process}`);
  /** @type {(track: Track, indent: number) => Row[]} */
  const trackRows = (track, indent) => {
    const key = `t${track.id}`;
    const own = lanesOf.get(track.id);
    const below = indent < 16 ? (childrenOf.get(track.id) ?? []) : [];
    const children = below.flatMap((child) => trackRows(child, indent + 1));
    if (!own && !children.length) return [];
    const more = { track, indent, note: NOTES[track.kind] ?? String(track.tid || "") };
    const row = own
      ? laneRow(key, track.name, own, more)
      : newRow(key, track.name, { ...more, heading: true });
    return row.folded ? [row] : [row, ...children];
  };
  const sharedRow = (/** @type {Lane} */ lane) =>
    laneRow(`l${lane.id}`, lane.name ?? "CPUs", [lane], {});
  const indent = processes.length > 1 ? 1 : 0;
  const perProcess = processes.flatMap(({ name, pid }, id) => {
    const heading = newRow(`p${id}`, name, { note: String(pid), heading: true });
    if (indent && heading.folded) return [heading];
    return [
      ...(indent ? [heading] : []),
      ...(childrenOf.get(`p${id}`) ?? []).flatMap((track) => trackRows(track, indent)),
      ...plots.filter((plot) => plot.process === id).map((plot) => plotRow(plot, indent)),
    ];
  });
  return [...series.map(sharedRow), ...perProcess, ...(lanesOf.get(null) ?? []).map(sharedRow)];
}

/** Sets each row's top, and returns their height. @param {Row[]} rows */
function stack(rows) {
  let top = 0;
  for (const row of rows) {
    row.top = top;
    top += row.height;
  }
  return top;
}

/** @returns {Layout} */
export function layOut() {
  const all = allRows();
  const pinned = all.filter((row) => state.pinned.includes(row.key));
  const rows = all.filter((row) => !pinned.includes(row));
  return { rows, pinned, pinnedHeight: stack(pinned), height: stack(rows) };
}

/**
 * The rows that show on a canvas of this height, each with its place. Pinned ones come last, as
 * they cover the others.
 * @type {(layout: Layout, height: number) => { row: Row, y: number }[]}
 */
export function placeRows(layout, height) {
  const top = RULER + layout.pinnedHeight;
  const scrolled = layout.rows
    .filter((row) => row.top + row.height > state.scroll && row.top < state.scroll + height - top)
    .map((row) => ({ row, y: top + row.top - state.scroll }));
  return [...scrolled, ...layout.pinned.map((row) => ({ row, y: RULER + row.top }))];
}

/** The levels of a strip that lie between two heights on the canvas, as [first, end).
 * @type {(strip: Strip, rowY: number, from: number, to: number) => [number, number]} */
export function levelsBetween(strip, rowY, from, to) {
  const top = rowY + strip.top;
  const first = Math.max(0, Math.floor((from - top) / strip.pitch));
  return [first, Math.min(strip.levels, Math.ceil((to - top) / strip.pitch))];
}
