// Draws a plot or a memory curve, scaled to the values in view.

import { quantity } from "../format.js";
import { setFont, write } from "../surface.js";
import { paintOf, theme } from "../theme.js";
import { GUTTER } from "./layout.js";
import { scene, xOf } from "./scene.js";

/** @import { Plot } from "../answers.js" */
/** @import { Pen } from "../surface.js" */

/** Each point is a time, and the least, greatest and last value of those merged into it. */
const FIELDS = 4;

/** @type {(points: Float64Array, time: number) => number[]} */
export function pointAt(points, time) {
  let at = 0;
  while (at + FIELDS < points.length && points[at + FIELDS] <= time) at += FIELDS;
  return points[at] <= time ? [...points.slice(at, at + FIELDS)] : [];
}

/** @param {Float64Array} points */
function extent(points) {
  const values = points.filter((value, at) => at % FIELDS && !Number.isNaN(value));
  const low = values.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  const high = values.reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
  return { low, high };
}

/** The unbroken stretches of the curve: a value that is not a number leaves a gap.
 * @type {(plot: Plot, points: Float64Array, yOf: (value: number) => number) => number[][][]} */
function stretches(plot, points, yOf) {
  /** @type {number[][][]} */
  const all = [[]];
  for (let at = 0; at < points.length; at += FIELDS) {
    const [time, ...values] = points.slice(at, at + FIELDS);
    const x = Math.max(-1e6, Math.min(1e6, xOf(time)));
    const line = all[all.length - 1];
    if (plot.stepped && line.length) line.push([x, line[line.length - 1][1]]);
    for (const value of values[0] === values[1] ? values.slice(2) : values)
      if (!Number.isNaN(value)) line.push([x, yOf(value)]);
    if (Number.isNaN(values[2])) all.push([]);
  }
  const last = all[all.length - 1];
  const end = Math.min(scene.width, xOf(plot.end));
  if (last.length && end > last[last.length - 1][0]) last.push([end, last[last.length - 1][1]]);
  return all.filter((line) => line.length);
}

/** @type {(pen: Pen, plot: Plot, points: Float64Array, y: number, height: number) => void} */
export function drawPlot(pen, plot, points, y, height) {
  const { low, high } = extent(points);
  if (low > high) return;
  const bottom = y + height - 1;
  const floor = plot.unit === "percent" ? Math.min(0, low) : low;
  const yOf = (/** @type {number} */ value) =>
    bottom - 4 - (high > floor ? (value - floor) / (high - floor) : 0.5) * (height - 10);
  const color = paintOf(plot).strong;
  Object.assign(pen, { strokeStyle: color, fillStyle: color, lineWidth: 1, lineJoin: "bevel" });
  for (const line of stretches(plot, points, yOf)) {
    pen.beginPath();
    for (const [across, down] of line) pen.lineTo(across, down);
    pen.stroke();
    pen.lineTo(line[line.length - 1][0], bottom);
    pen.lineTo(line[0][0], bottom);
    pen.globalAlpha = 0.22;
    pen.fill();
    pen.globalAlpha = 1;
  }
}

/** @type {(pen: Pen, plot: Plot, points: Float64Array, x: number, y: number) => void} */
export function drawPlotScale(pen, plot, points, x, y) {
  const { low, high } = extent(points);
  if (low > high) return;
  const ends = [...new Set([quantity(low, plot.unit), quantity(high, plot.unit)])];
  setFont(pen, 10);
  write(pen, theme.muted, ends.join(" – "), x, y, GUTTER - 8 - x);
}
