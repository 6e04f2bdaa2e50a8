// The time axis. Far into a trace it counts from a round moment, which the corner shows in full.

import { duration, moment, roundTime } from "../format.js";
import { lengthOf, state } from "../state.js";
import { box, setFont, textWidth, write } from "../surface.js";
import { theme } from "../theme.js";
import { GUTTER, RULER } from "./layout.js";
import { nearX, nsPerPixel, scene, timeAt, xOf } from "./scene.js";

/** @import { Pen } from "../surface.js" */

export function ticks() {
  const least = Math.max(1, nsPerPixel() * 90);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
  const unit = 1000 ** Math.ceil(Math.log10(step * 20) / 3);
  const origin = Math.max(0, Math.floor(state.view.from / unit) * unit);
  const times = [];
  for (let n = Math.max(0, Math.ceil(state.view.from / step)); n * step < state.view.to; n++)
    times.push(n * step);
  return { origin, times };
}

/** @type {(pen: Pen, text: string, middle: number, color: string) => void} */
function drawBadge(pen, text, middle, color) {
  const width = textWidth(pen, text) + 14;
  const left = Math.max(GUTTER, Math.min(scene.width - width, middle - width / 2));
  pen.fillStyle = color;
  pen.beginPath();
  pen.roundRect(left, 3, width, RULER - 7, 5);
  pen.fill();
  write(pen, theme.paper, text, left + 7, RULER / 2);
}

/** @param {Pen} pen */
export function drawRuler(pen) {
  const { origin, times } = ticks();
  const { range, view } = state;
  setFont(pen);
  box(pen, theme.chrome, 0, 0, scene.width, RULER);
  for (const time of times) {
    box(pen, theme.line, xOf(time), 6, 1, RULER - 6);
    const text = `${origin ? "+" : ""}${roundTime(time - origin)}`;
    write(pen, theme.muted, text, xOf(time) + 5, RULER / 2);
  }
  box(pen, theme.line, 0, RULER - 1, scene.width, 1);
  box(pen, theme.line, GUTTER - 1, 0, 1, RULER);
  const corner = origin ? `from ${moment(origin)}` : `${duration(lengthOf(view))} in view`;
  write(pen, theme.muted, corner, 12, RULER / 2, GUTTER - 20);
  if (range && range.to > view.from && range.from < view.to) {
    const [left, right] = [nearX(range.from), nearX(range.to)].map((x) => Math.max(GUTTER, x));
    box(pen, theme.accent, left, RULER - 3, Math.max(1, right - left), 3);
    drawBadge(pen, duration(lengthOf(range)), (left + right) / 2, theme.accent);
  } else if (scene.pointer && scene.pointer.x >= GUTTER) {
    const groups = Math.max(1, 3 - Math.floor(Math.log10(Math.max(1, nsPerPixel())) / 3));
    drawBadge(pen, moment(timeAt(scene.pointer.x), groups), scene.pointer.x, theme.muted);
  }
}
