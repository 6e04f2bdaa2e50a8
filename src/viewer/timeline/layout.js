// Where each row of the timeline goes: plain data, apart from drawing.

import { hasNamesake, state, trackNumber } from "../state.js";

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
 * @property {boolean} [attached] it belongs to the row above
 * @property {Track} [track]
 * @property {Plot} [plot]
 *
 * @typedef {{ rows: Row[], pinned: Row[], pinnedHeight: number, height: number }} Layout
 */

export const GUTTER = 184;
export const RULER = 24;
const PADDING = 4;

/** Heights, in the order that a track's lanes are stacked. Marks are drawn over stalls. */
const PITCH = {
  stalls: 13,
  marks: 13,
  states: 6,
  fibers: 14,
  zones: 18,
  locks: 14,
  samples: 16,
  leaves: 16,
  frames: 18,
  cpus: 16,
};
const ORDER = Object.keys(PITCH);
/** @type {Record<string, string>} */
const NOTES = { fiber: "fiber", gpu: "GPU", handler: "signals" };
const MAX_INDENT = 16;

/** @type {(key: string, title: string, more: Partial<Row>) => Row} */
function newRow(key, title, more) {
  const usual = { note: "", indent: 0, top: 0, height: 26, strips: [], foldable: true };
  const folded = state.toggled.includes(key) !== (more.folded ?? state.compact);
  return { key, title, ...usual, ...more, folded };
}

/** @type {(row: Row, lanes: Lane[]) => Row} */
function withStrips(row, lanes) {
  let bottom = row.attached ? 0 : PADDING;
  for (const lane of lanes) {
    const pitch = PITCH[lane.kind];
    const over = lane.kind === "marks" ? row.strips[0] : undefined;
    const strip = { lane, top: over?.top ?? bottom, pitch, levels: row.folded ? 1 : lane.levels };
    row.strips.push(strip);
    bottom = strip.top + pitch * strip.levels + 1;
  }
  row.height = Math.max(row.attached ? 0 : 26, bottom + PADDING - 1);
  return row;
}

/** @type {(key: string, title: string, lanes: Lane[], more: Partial<Row>) => Row} */
function laneRow(key, title, lanes, more) {
  const stacked = lanes.toSorted((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
  const main = stacked.find(({ kind }) => kind === "zones") ?? stacked.at(-1);
  const foldable = stacked.length !== 1 || stacked[0].levels > 1;
  const row = newRow(key, title, { foldable, ...more });
  return withStrips(row, row.folded && main ? [main] : stacked);
}

/** @param {Lane} lane */
const isSampled = ({ kind }) => kind === "samples" || kind === "leaves";

/** Beside zones, samples start as one line. @type {(track: Track, lanes: Lane[], indent: number) => Row[]} */
function sampleRows(track, lanes, indent) {
  if (!lanes.some(isSampled)) return [];
  const folded = lanes.some(({ kind }) => kind === "zones");
  const row = newRow(`s${track.id}`, "samples", { indent, folded, attached: true });
  return [
    withStrips(
      row,
      lanes.filter(({ kind }) => kind === (row.folded ? "leaves" : "samples")),
    ),
  ];
}

/** @type {(plot: Plot, indent: number) => Row} */
function plotRow(plot, indent) {
  const row = newRow(`v${plot.id}`, plot.name, { plot, indent });
  return { ...row, height: row.folded ? 26 : 44 };
}

/** Threads come first, in the order of their ids, which wrap round. Fibers come last, oldest first.
 * @param {Track} track */
function rank({ kind, tid, process, start }) {
  if (kind === "thread") return (tid - state.info.processes[process].pid) >>> 0;
  return 2 ** 32 + (kind === "fiber" ? 1 + start : 0);
}

/** @param {Track} track */
function noteOf(track) {
  const numbered = track.kind === "thread" ? track.tid : hasNamesake(track);
  return `${NOTES[track.kind] ?? ""} ${numbered ? trackNumber(track) : ""}`.trim();
}

/** The selected track always is, so that what is found can be shown. @param {Track} track */
function isActive({ id, start, end }) {
  const { active, selection } = state;
  const selected = selection?.kind !== "frame" && selection?.at[0] === id;
  return !active || selected || (start <= active.to && end >= active.from);
}

/** @returns {Row[]} */
function allRows() {
  const { processes, tracks, lanes, plots, series, alerts } = state.info;
  const lanesOf = Map.groupBy(lanes, (lane) => lane.track);
  const ordered = tracks.toSorted((a, b) => rank(a) - rank(b));
  const childrenOf = Map.groupBy(ordered, (track) => track.parent ?? `p${track.process}`);
  const alerted = new Set(alerts.map(({ track }) => track));
  /** @type {(track: Track, indent: number) => Row[]} */
  const trackRows = (track, indent) => {
    const own = lanesOf.get(track.id) ?? [];
    const below = indent < MAX_INDENT ? (childrenOf.get(track.id) ?? []) : [];
    const children = below.flatMap((child) => trackRows(child, indent + 1));
    const filled = own.some(({ kind }) => kind !== "stalls") || alerted.has(track.id);
    const shown = filled && isActive(track);
    if (!shown && !children.length) return [];
    const inside = [...sampleRows(track, own, indent + 1), ...children];
    const more = {
      track,
      indent,
      note: noteOf(track),
      heading: !shown,
      ...(inside.length && { foldable: true }),
    };
    const row = laneRow(
      `t${track.id}`,
      track.name,
      own.filter((lane) => !isSampled(lane) && isActive(track)),
      more,
    );
    return row.folded ? [row] : [row, ...inside];
  };
  const sharedRow = (/** @type {Lane} */ lane) =>
    laneRow(`l${lane.id}`, lane.name ?? "CPUs", [lane], {});
  const indent = processes.length > 1 ? 1 : 0;
  const perProcess = processes.flatMap(({ name, pid }, id) => {
    const heading = newRow(`p${id}`, name, { note: String(pid), heading: true, folded: false });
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
