// What the timeline's drawing and input share.

import { lengthOf, state } from "../state.js";
import { GUTTER, placeRows, RULER } from "./layout.js";

/** @import { Layout } from "./layout.js" */
/** @import { Picture } from "./picture.js" */

export const scene = {
  width: 0,
  height: 0,
  /** @type {Layout} */
  layout: { rows: [], pinned: [], pinnedHeight: 0, height: 0 },
  picture: /** @type {Picture | null} */ (null),
  pointer: /** @type {{ x: number, y: number } | null} */ (null),
};

export const nsPerPixel = () => lengthOf(state.view) / (scene.width - GUTTER);

/** @param {number} time */
export const xOf = (time) => GUTTER + (time - state.view.from) / nsPerPixel();

/** @param {number} x */
export const timeAt = (x) => state.view.from + (x - GUTTER) * nsPerPixel();

/** Like xOf, but near the canvas: far away, a canvas loses precision. @param {number} time */
export const nearX = (time) => Math.max(GUTTER - 4, Math.min(scene.width + 4, xOf(time)));

/** The height that unpinned rows share. */
export const scrollRoom = () => scene.height - RULER - scene.layout.pinnedHeight;

export const maxScroll = () => Math.max(0, scene.layout.height - scrollRoom());

/** @param {number} y */
export function rowAt(y) {
  const placed = y < RULER ? [] : placeRows(scene.layout, scene.height);
  return placed.findLast((each) => y >= each.y && y < each.y + each.row.height);
}

/**
 * Where a track's zones of one depth are on the canvas, even if that is beyond its edge.
 * @type {(track: number, depth: number) => { y: number, height: number } | undefined}
 */
export function zonePlace(track, depth) {
  const { rows, pinned, pinnedHeight } = scene.layout;
  const row = [...pinned, ...rows].find((each) => each.track?.id === track);
  if (!row) return undefined;
  const y = RULER + row.top + (pinned.includes(row) ? 0 : pinnedHeight - state.scroll);
  const strip = row.strips.find((each) => each.lane.kind === "zones");
  if (!strip) return { y, height: row.height };
  return {
    y: y + strip.top + Math.min(depth, strip.levels - 1) * strip.pitch,
    height: strip.pitch,
  };
}
