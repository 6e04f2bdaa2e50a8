// Draws the timeline: rows, their labels, and what is laid over them.

import { spanOf } from "../navigate.js";
import { state } from "../state.js";
import { box, polygon, setFont, textWidth, write } from "../surface.js";
import { theme } from "../theme.js";
import { drawStrip } from "./lanes.js";
import { GUTTER, levelsBetween, placeRows, RULER } from "./layout.js";
import { drawPlot, drawPlotScale } from "./plots.js";
import { drawRuler, ticks } from "./ruler.js";
import { maxScroll, nearX, rowAt, scene, scrollRoom, xOf, zonePlace } from "./scene.js";

/** @import { Place } from "../answers.js" */
/** @import { Pen } from "../surface.js" */
/** @import { Row, Strip } from "./layout.js" */

export const PIN_X = GUTTER - 26;
export const SCROLLBAR = 10;
const MANY_LEVELS = 32;

/** @param {Row} row */
export const canPin = (row) => !row.heading && !row.attached;

/** @type {(pen: Pen, x: number, y: number, folded: boolean) => void} */
function drawChevron(pen, x, y, folded) {
  Object.assign(pen, { strokeStyle: theme.muted, lineWidth: 1.3, lineJoin: "round" });
  pen.beginPath();
  for (const side of [-3.5, 0, 3.5]) {
    const ahead = 1.75 - Math.abs(side);
    pen.lineTo(x + (folded ? ahead : side), y + (folded ? side : ahead));
  }
  pen.stroke();
}

/** @type {(pen: Pen, y: number, color: string) => void} */
function drawPin(pen, y, color) {
  const x = PIN_X + 11;
  box(pen, color, x - 2, y - 6, 5, 6);
  box(pen, color, x - 4, y, 9, 2);
  box(pen, color, x, y + 2, 1, 5);
}

/** @type {(pen: Pen, row: Row, x: number, y: number, room: number) => void} */
function drawTitle(pen, row, x, y, room) {
  setFont(pen, row.attached ? 10 : 12, row.heading ? 600 : row.attached ? 400 : 500);
  const used = write(pen, row.attached ? theme.muted : theme.ink, row.title, x, y, room) + 7;
  setFont(pen, 10);
  if (textWidth(pen, row.note) < room - used) write(pen, theme.muted, row.note, x + used, y + 1);
}

/** @type {(pen: Pen, strip: Strip, rowY: number, below: number) => void} */
function numberLevels(pen, strip, rowY, below) {
  const [first, end] = levelsBetween(strip, rowY, below, scene.height);
  for (let level = first; level < end; level++) {
    const x = GUTTER - 8 - textWidth(pen, String(level));
    write(pen, theme.muted, String(level), x, rowY + strip.top + (level + 0.5) * strip.pitch);
  }
}

/** @type {(pen: Pen, row: Row, y: number, hovered: boolean) => void} */
function drawLabel(pen, row, y, hovered) {
  const pinned = state.pinned.includes(row.key);
  const top = RULER + (pinned ? 0 : scene.layout.pinnedHeight);
  const line = row.attached ? 16 : 26;
  // The name of a tall row stays in sight while the row scrolls away.
  const middle = Math.min(Math.max(y, top), y + row.height - line) + line / 2;
  const x = 26 + Math.min(row.indent, 5) * 10;
  const hasPin = pinned || (hovered && canPin(row));
  box(pen, hovered ? theme.hover : theme.chrome, 0, y, GUTTER, row.height);
  box(pen, theme.line, GUTTER - 1, y, 1, row.height);
  if (row.foldable) drawChevron(pen, x - 11, middle, row.folded);
  if (hasPin) drawPin(pen, middle, pinned ? theme.accent : theme.muted);
  drawTitle(pen, row, x, middle, (hasPin ? PIN_X : GUTTER - 10) - x);
  for (const { lane, top: below } of row.strips)
    if ((lane.kind === "locks" || lane.kind === "fibers") && y + below > middle + 6)
      write(pen, theme.muted, lane.kind, x + 10, y + below + 7);
  for (const strip of row.strips)
    if (strip.lane.kind === "cpus" ? !hasPin : strip.levels > MANY_LEVELS)
      numberLevels(pen, strip, y, strip.lane.kind === "cpus" ? 0 : middle + line);
  const points = row.plot && scene.picture?.plots.get(row.plot.id);
  if (row.plot && points && !row.folded) drawPlotScale(pen, row.plot, points, x, middle + 16);
}

/** Crashes, dropped events, triggers and the start of what was kept.
 * @type {(pen: Pen, row: Row, y: number) => void} */
function drawAlerts(pen, row, y) {
  setFont(pen);
  let taken = Number.NEGATIVE_INFINITY;
  for (const alert of state.info.alerts.filter(({ track }) => track === row.track?.id)) {
    const [left, right] = [nearX(alert.start), nearX(alert.start + alert.duration)];
    if (right < GUTTER || left > scene.width) continue;
    const color = alert.kind === "history" ? theme.muted : theme.bad;
    pen.globalAlpha = 0.18;
    box(pen, color, left, y, right - left, row.height);
    pen.globalAlpha = 1;
    box(pen, color, right - 1, y, 2, row.height);
    const width = textWidth(pen, alert.text) + 10;
    const x = right + width > scene.width ? right - width : right;
    if (x < taken) continue;
    taken = x + width;
    box(pen, color, x, y, width, 15);
    write(pen, theme.paper, alert.text, x + 5, y + 8);
  }
}

/** @type {(pen: Pen, row: Row, y: number, grid: number[]) => void} */
function drawRow(pen, row, y, grid) {
  const { picture, width } = scene;
  box(pen, row.heading ? theme.chrome : theme.paper, GUTTER, y, width, row.height);
  for (const x of row.heading ? [] : grid) box(pen, theme.grid, x, y, 1, row.height);
  if (!picture) return;
  for (const strip of row.strips) drawStrip(pen, picture, strip, y);
  const points = row.plot && picture.plots.get(row.plot.id);
  if (row.plot && points) drawPlot(pen, row.plot, points, y, row.height);
  drawAlerts(pen, row, y);
}

/** @type {(pen: Pen, zone: Place) => void} */
function outline(pen, zone) {
  const place = zonePlace(zone.track, zone.depth);
  if (!place) return;
  const { from, to } = spanOf(zone);
  Object.assign(pen, { strokeStyle: theme.ink, lineWidth: 2, lineJoin: "round" });
  pen.strokeRect(nearX(from), place.y, Math.max(2, nearX(to) - nearX(from) - 1), place.height - 1);
}

/** An arrow from each point of a flow to the next.
 * @type {(pen: Pen, flow: (Place & { time: number })[]) => void} */
function drawFlow(pen, flow) {
  const ends = flow.flatMap(({ track, depth, time }) => {
    const place = zonePlace(track, depth);
    const x = Math.max(-1e5, Math.min(1e5, xOf(time)));
    return place ? [{ x, y: place.y + place.height / 2 }] : [];
  });
  Object.assign(pen, { strokeStyle: theme.accent, lineWidth: 1.5 });
  ends.slice(1).forEach(({ x, y }, index) => {
    const from = ends[index];
    const bend = Math.max(24, (x - from.x) / 2);
    pen.beginPath();
    pen.moveTo(from.x, from.y);
    pen.bezierCurveTo(from.x + bend, from.y, x - bend, y, x - 6, y);
    pen.stroke();
    polygon(pen, theme.accent, [
      [x, y],
      [x - 8, y - 4],
      [x - 8, y + 4],
    ]);
  });
}

/** @type {(pen: Pen, from: number, to: number) => void} */
function shade(pen, from, to) {
  const [left, right] = [nearX(from), nearX(to)];
  box(pen, theme.wash, left, RULER, right - left, scene.height);
  for (const x of [left, right]) box(pen, theme.accent, x, RULER, 1, scene.height);
}

/** @param {Pen} pen */
function drawOverlays(pen) {
  const { range, selection, zone, flows } = state;
  pen.save();
  pen.beginPath();
  pen.rect(GUTTER, RULER, scene.width, scene.height);
  pen.clip();
  if (range) shade(pen, range.from, range.to);
  if (selection?.kind === "events") shade(pen, selection.at[1], selection.at[2]);
  if (zone) outline(pen, zone);
  for (const flow of flows) drawFlow(pen, flow);
  pen.restore();
}

/** @param {Pen} pen */
function drawScrollbar(pen) {
  if (!maxScroll()) return;
  const room = scrollRoom();
  const size = Math.max(24, (room * room) / scene.layout.height);
  const top = scene.height - room + ((room - size) * state.scroll) / maxScroll();
  pen.fillStyle = theme.faint;
  pen.beginPath();
  pen.roundRect(scene.width - SCROLLBAR + 2, top + 2, SCROLLBAR - 4, size - 4, 3);
  pen.fill();
}

/** @param {Pen} pen */
export function drawTimeline(pen) {
  const { layout, pointer, width, height } = scene;
  const grid = ticks().times.map(xOf);
  const hovered = pointer && pointer.x < GUTTER ? rowAt(pointer.y)?.row : undefined;
  box(pen, theme.chrome, 0, 0, GUTTER, height);
  box(pen, theme.line, GUTTER - 1, 0, 1, height);
  const placed = placeRows(layout, height);
  placed.forEach(({ row, y }, at) => {
    drawRow(pen, row, y, grid);
    drawLabel(pen, row, y, row === hovered);
    if (!placed[at + 1]?.row.attached) box(pen, theme.line, 0, y + row.height - 1, width, 1);
  });
  if (layout.pinnedHeight) box(pen, theme.faint, 0, RULER + layout.pinnedHeight - 1, width, 2);
  drawOverlays(pen);
  drawScrollbar(pen);
  drawRuler(pen);
}
