// The tool's answer for the visible part of the timeline. It is drawn stretched to the present
// view until the next one arrives, so moving never waits.

import { ask } from "../api.js";
import { lengthOf, state } from "../state.js";
import { GUTTER, levelsBetween, placeRows, RULER } from "./layout.js";

/** @import { Label } from "../answers.js" */
/** @import { Layout } from "./layout.js" */
/**
 * @typedef {object} Level one line of a lane
 * @property {number[]} bars what is wide enough to see: BAR_FIELDS numbers for each
 * @property {Uint32Array | null} cells the rest, for each column: label << 8 | density
 *
 * @typedef {object} Picture
 * @property {number} from
 * @property {number} step nanoseconds a column
 * @property {number} columns
 * @property {Label[]} labels
 * @property {Map<string, Level>} levels
 * @property {Map<number, Float64Array>} plots
 *
 * @typedef {{ start: number, duration: number, label: Label, extra: number, flags: number }} Bar
 */

export const BAR_FIELDS = 5;
export const UNFINISHED = 1;
export const SKIPPED = 2;
/** Pixels fetched beyond each edge, so that a small move uncovers nothing. */
const MARGIN = 48;
const MAX_COLUMNS = 4096;

/** @type {(picture: Picture, lane: number, level: number) => Level | undefined} */
export const levelOf = (picture, lane, level) => picture.levels.get(`${lane}.${level}`);

/** @type {(picture: Picture, bars: number[], at: number) => Bar} */
export const barAt = (picture, bars, at) => ({
  start: bars[at],
  duration: bars[at + 1],
  label: picture.labels[bars[at + 2]],
  extra: bars[at + 3],
  flags: bars[at + 4],
});

/** @type {(layout: Layout, width: number, height: number) => import("../api.js").Parameters} */
function question(layout, width, height) {
  const pixels = Math.min(width - GUTTER, MAX_COLUMNS - 2 * MARGIN - 1);
  const step = lengthOf(state.view) / pixels;
  const placed = placeRows(layout, height + MARGIN);
  const lanes = placed.flatMap(({ row, y }) =>
    row.strips.flatMap((strip) => {
      const [first, end] = levelsBetween(strip, y, RULER - MARGIN, height + MARGIN);
      return first < end ? [strip.lane.id, first, end] : [];
    }),
  );
  return {
    // Columns keep their edges while panning, or dense rows would shimmer.
    from: (Math.floor(state.view.from / step) - MARGIN) * step,
    step,
    columns: pixels + 2 * MARGIN + 1,
    lanes: lanes.join("_"),
    plots: placed.flatMap(({ row }) => (row.plot ? [row.plot.id] : [])).join("_"),
    query: state.query,
  };
}

/** @type {(layout: Layout, width: number, height: number, signal: AbortSignal) => Promise<Picture>} */
export async function fetchPicture(layout, width, height, signal) {
  const asked = question(layout, width, height);
  const answer = await ask("timeline", asked, signal);
  const columns = Number(asked.columns);
  const levels = new Map();
  for (const { lane, level, bars, cells } of answer.levels) {
    const words = cells === null ? null : new Uint32Array(answer.bytes, cells, columns);
    levels.set(`${lane}.${level}`, { bars, cells: words });
  }
  const plots = new Map(
    answer.plots.map(({ id, at, count }) => [id, new Float64Array(answer.bytes, at, count)]),
  );
  const { labels } = answer;
  return { from: Number(asked.from), step: Number(asked.step), columns, labels, levels, plots };
}
