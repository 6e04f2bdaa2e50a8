// The strip that shows the whole trace: how busy it is, and which part is in view.

import { ask, coalesced } from "./api.js";
import { byId, drag } from "./dom.js";
import { pan, zoom } from "./navigate.js";
import { change, lengthOf, limited, state, watch } from "./state.js";
import { box, Surface } from "./surface.js";
import { theme } from "./theme.js";

/** @import { Pen } from "./surface.js" */

/** @type {number[]} */
let activity = [];

/** Marks the part that is in view. @type {(pen: Pen, left: number, right: number, height: number) => void} */
export function drawWindow(pen, left, right, height) {
  const width = Math.max(2, right - left);
  box(pen, theme.wash, left, 0, width, height);
  box(pen, theme.accent, left, height - 2, width, 2);
  for (const x of [left, left + width - 1]) box(pen, theme.accent, x, 0, 1, height);
}

/** @type {(pen: Pen, surface: Surface) => void} */
function draw(pen, { width, height }) {
  const { info, view, range } = state;
  const xOf = (/** @type {number} */ time) => (time / Math.max(1, info.duration)) * width;
  const most = Math.max(1e-9, ...activity);
  const pitch = width / activity.length;
  activity.forEach((zones, column) => {
    const size = zones && Math.max(1, Math.sqrt(zones / most) * (height - 6));
    box(pen, theme.faint, column * pitch, height - size, pitch, size);
  });
  for (const { start, kind } of info.alerts)
    if (kind !== "history") box(pen, theme.bad, Math.min(xOf(start), width - 2), 0, 2, height);
  if (range) box(pen, theme.accent, xOf(range.from), 0, Math.max(1, xOf(lengthOf(range))), 3);
  if (view.from > 0 || view.to < info.duration)
    drawWindow(pen, xOf(view.from), xOf(view.to), height);
}

/** Dragging the window moves it; dragging elsewhere chooses a new one.
 * @type {(surface: Surface, press: PointerEvent) => void} */
function dragWindow(surface, press) {
  const { view, info } = state;
  const timeOf = (/** @type {PointerEvent} */ event) =>
    (surface.locate(event).x / surface.width) * info.duration;
  const anchor = timeOf(press);
  const slack = (info.duration / surface.width) * 4;
  const held =
    anchor > view.from - slack && anchor < view.to + slack && lengthOf(view) < info.duration;
  const move = (/** @type {PointerEvent} */ event) => {
    const [from, to] = [anchor, timeOf(event)].sort((a, b) => a - b);
    if (held) pan(view.from + timeOf(event) - anchor - state.view.from);
    else change({ view: limited({ from, to }), follow: false });
  };
  drag(press, move, (moved) => moved || pan(anchor - (view.from + view.to) / 2));
}

export function startOverview() {
  const canvas = byId("overview", HTMLCanvasElement);
  const load = coalesced(async (signal) => {
    ({ activity } = await ask("overview", { columns: Math.ceil(surface.width / 3) || 1 }, signal));
    surface.redraw();
  });
  const surface = new Surface(canvas, (pen) => draw(pen, surface), load);
  canvas.onpointerdown = (press) => dragWindow(surface, press);
  canvas.addEventListener("wheel", (event) => zoom(1.3 ** Math.sign(event.deltaY), 0.5), {
    passive: true,
  });
  watch(["info"], load);
  watch(["view", "range", "dark"], () => surface.redraw());
}
