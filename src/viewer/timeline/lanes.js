// Draws a lane: bars where there is room, and a density strip where things are too small to see.

import { duration } from "../format.js";
import { state, trackName } from "../state.js";
import { box, polygon, setFont, writeInBar } from "../surface.js";
import { paintOf, solidPaint, theme } from "../theme.js";
import { GUTTER, levelsBetween, RULER } from "./layout.js";
import { BAR_FIELDS, barAt, levelOf, SKIPPED, UNFINISHED } from "./picture.js";
import { nearX, nsPerPixel, scene, xOf } from "./scene.js";

/** @import { Label, Lane } from "../answers.js" */
/** @import { Pen } from "../surface.js" */
/** @import { Paint } from "../theme.js" */
/** @import { Strip } from "./layout.js" */
/** @import { Bar, Picture } from "./picture.js" */

const DIMMED = 0.22;

/** @param {Label} label */
function labelPaint(label) {
  const { tone } = label;
  if (tone === "named" || tone === "subdued") return paintOf(label, tone === "subdued");
  return solidPaint(theme[tone]);
}

/** @type {(lane: Lane, bar: Bar) => Paint} */
function barPaint(lane, bar) {
  if (lane.kind === "zones" && bar.extra) return paintOf({ name: "", color: bar.extra });
  if (lane.kind !== "frames") return labelPaint(bar.label);
  const budget = (lane.series === state.series && state.budget) || Number(lane.budget);
  return solidPaint(bar.duration > budget ? theme.bad : theme.line);
}

/** @type {(lane: Lane, bar: Bar) => string} */
export function barName(lane, bar) {
  if (lane.kind === "frames") return `${bar.label.name} ${bar.extra}`;
  const holder = lane.kind === "locks" && bar.extra && trackName(bar.extra - 1);
  if (lane.kind === "fibers" || lane.kind === "cpus") return trackName(bar.label.id);
  return holder ? `${bar.label.name}, held by ${holder}` : bar.label.name;
}

/** Slanted stripes: the end of this is not known.
 * @type {(pen: Pen, left: number, right: number, y: number, height: number) => void} */
function drawOpenEnd(pen, left, right, y, height) {
  for (let x = right - 4; x > Math.max(left + 6, right - 36); x -= 8)
    polygon(pen, theme.paper, [
      [x, y],
      [x + 3, y],
      [x - 3, y + height],
      [x - 6, y + height],
    ]);
}

/** @type {(pen: Pen, lane: Lane, bar: Bar, y: number, height: number) => void} */
function drawBar(pen, lane, bar, y, height) {
  const left = nearX(bar.start);
  const right = nearX(bar.start + bar.duration);
  if (right <= GUTTER || left >= scene.width) return;
  const paint = barPaint(lane, bar);
  const width = Math.max(1, right - left - (lane.kind === "states" ? 0 : 1));
  pen.globalAlpha = bar.label.dimmed ? DIMMED : 1;
  box(pen, paint.fill, left, y, width, height);
  if (bar.flags & (UNFINISHED | SKIPPED)) drawOpenEnd(pen, left, right, y, height);
  const x = Math.max(left, GUTTER);
  if (height < 12 || right - x < 28) return;
  const note = () => duration(bar.duration) + (bar.flags & UNFINISHED ? ", unfinished" : "");
  const ink = bar.label.dimmed ? theme.muted : paint.text;
  pen.globalAlpha = 1;
  const name = lane.kind === "frames" && right - x < 68 ? String(bar.extra) : barName(lane, bar);
  writeInBar(pen, ink, [name, note], x, y + height / 2 + 0.5, right - x);
}

/**
 * All of a picture's density strips are lines of one image, made once and then only stretched.
 * @type {WeakMap<Picture, { paper: string, image: OffscreenCanvas, lines: Map<Uint32Array, number> }>}
 */
const sheets = new WeakMap();

/** @param {Picture} picture */
function densitySheet(picture) {
  const known = sheets.get(picture);
  if (known?.paper === theme.paper) return known;
  const { columns, labels, levels } = picture;
  const strips = [...levels.values()].flatMap(({ cells }) => (cells ? [cells] : []));
  const data = new ImageData(columns, strips.length);
  const pixels = new Uint32Array(data.data.buffer);
  const colors = labels.map((label) => labelPaint(label).pixel);
  const strengths = labels.map((label) => (label.dimmed ? DIMMED : 1));
  strips.forEach((cells, line) => {
    for (let column = 0; column < columns; column++) {
      const cell = cells[column];
      if (!cell) continue;
      // Even a lone short zone stays visible.
      const alpha = (120 + (cell & 255) * 0.53) * strengths[cell >>> 8];
      pixels[line * columns + column] = colors[cell >>> 8] | (alpha << 24);
    }
  });
  const image = new OffscreenCanvas(columns, strips.length);
  image.getContext("2d")?.putImageData(data, 0, 0);
  const sheet = { paper: theme.paper, image, lines: new Map(strips.map((cells, i) => [cells, i])) };
  sheets.set(picture, sheet);
  return sheet;
}

/** @type {(pen: Pen, picture: Picture, cells: Uint32Array, y: number, height: number) => void} */
function drawDensity(pen, picture, cells, y, height) {
  const { image, lines } = densitySheet(picture);
  const { from, step, columns } = picture;
  const scale = step / nsPerPixel();
  if (scale > 64) return;
  pen.drawImage(image, 0, lines.get(cells) ?? 0, columns, 1, xOf(from), y, columns * scale, height);
}

/** Messages and instants, as pointers that do not pile up.
 * @type {(pen: Pen, picture: Picture, cells: Uint32Array, y: number) => void} */
function drawMarks(pen, picture, cells, y) {
  let previous = { x: Number.NEGATIVE_INFINITY, cell: 0 };
  cells.forEach((cell, column) => {
    const x = xOf(picture.from + (column + 0.5) * picture.step);
    if (!cell || (x - previous.x < 5 && cell >>> 8 === previous.cell >>> 8)) return;
    previous = { x, cell };
    polygon(pen, labelPaint(picture.labels[cell >>> 8]).strong, [
      [x - 4, y + 3],
      [x + 4, y + 3],
      [x, y + 11],
    ]);
  });
}

/** @type {(pen: Pen, picture: Picture, strip: Strip, rowY: number) => void} */
export function drawStrip(pen, picture, strip, rowY) {
  const { lane, pitch } = strip;
  setFont(pen, pitch < 16 ? 10 : 11);
  const [first, end] = levelsBetween(strip, rowY, RULER, scene.height);
  for (let index = first; index < end; index++) {
    const level = levelOf(picture, lane.id, index);
    if (!level) continue;
    const y = rowY + strip.top + index * pitch;
    if (level.cells && lane.kind === "marks") drawMarks(pen, picture, level.cells, y);
    else if (level.cells) drawDensity(pen, picture, level.cells, y, pitch - 1);
    for (let at = 0; at < level.bars.length; at += BAR_FIELDS)
      drawBar(pen, lane, barAt(picture, level.bars, at), y, pitch - 1);
    pen.globalAlpha = 1;
  }
}
