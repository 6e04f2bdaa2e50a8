// The mouse on the timeline.

import { jump } from "../address.js";
import { latestOnly } from "../api.js";
import { clamp, drag, hideTooltip, showTooltip } from "../dom.js";
import { pan, showSpan, spanOf, zoom } from "../navigate.js";
import { change, state } from "../state.js";
import { canPin, PIN_X, SCROLLBAR } from "./draw.js";
import { describeAt, hitAt, select } from "./hit.js";
import { GUTTER, RULER } from "./layout.js";
import { maxScroll, nsPerPixel, rowAt, scene, scrollRoom, timeAt } from "./scene.js";

/** @import { Surface } from "../surface.js" */

const hover = latestOnly();

/** @param {number} scroll */
export const scrollTo = (scroll) => change({ scroll: Math.round(clamp(scroll, 0, maxScroll())) });

/** Where zooming centres: the pointer if it is over the timeline, else the middle. */
export function zoomAnchor() {
  const { pointer, width } = scene;
  return pointer && pointer.x >= GUTTER ? (pointer.x - GUTTER) / (width - GUTTER) : 0.5;
}

/** @type {(list: string[], key: string) => string[]} */
const flipped = (list, key) =>
  list.includes(key) ? list.filter((k) => k !== key) : [...list, key];

/** @type {(x: number, y: number) => void} */
function clickLabel(x, y) {
  const row = rowAt(y)?.row;
  if (!row) return;
  if (x >= PIN_X && canPin(row)) change({ pinned: flipped(state.pinned, row.key) });
  else if (row.foldable) change({ toggled: flipped(state.toggled, row.key) });
}

/** @type {(surface: Surface, press: PointerEvent) => void} */
function dragRange(surface, press) {
  const timeOf = (/** @type {PointerEvent} */ event) =>
    Math.round(clamp(timeAt(surface.locate(event).x), 0, state.info.duration));
  const anchor = timeOf(press);
  const stretch = (/** @type {PointerEvent} */ event) => {
    const [from, to] = [anchor, timeOf(event)].sort((a, b) => a - b);
    if (from < to) change({ range: { from, to }, follow: false });
  };
  drag(press, stretch, (moved) => {
    if (!moved) jump({ range: null });
    else if (state.tab === "selection") change({ tab: "statistics" });
  });
}

/** @type {(surface: Surface, press: PointerEvent) => void} */
function dragView(surface, press) {
  const { x, y } = surface.locate(press);
  let last = press;
  const move = (/** @type {PointerEvent} */ event) => {
    if (x >= GUTTER) pan((last.clientX - event.clientX) * nsPerPixel());
    scrollTo(state.scroll + last.clientY - event.clientY);
    last = event;
  };
  drag(press, move, (moved) => {
    if (!moved && x < GUTTER) clickLabel(x, y);
    else if (!moved) select(hitAt(x, y));
  });
}

/** @type {(surface: Surface, press: PointerEvent) => void} */
function dragScrollbar(surface, press) {
  const move = (/** @type {PointerEvent} */ event) => {
    const share = 1 - (scene.height - surface.locate(event).y) / scrollRoom();
    scrollTo(share * scene.layout.height - scrollRoom() / 2);
  };
  move(press);
  drag(press, move);
}

/** @type {(surface: Surface, event: WheelEvent) => void} */
function turnWheel(surface, event) {
  const unit = event.deltaMode ? 24 : 1;
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  event.preventDefault();
  hideTooltip();
  scene.pointer = surface.locate(event);
  if (scene.pointer.x < GUTTER || event.shiftKey) scrollTo(state.scroll + (down || across));
  else if (Math.abs(across) > Math.abs(down)) pan(across * nsPerPixel());
  // A pinch arrives as small steps with Ctrl held.
  else zoom(Math.exp(clamp(down * (event.ctrlKey ? 0.01 : 0.0025), -1, 1)), zoomAnchor());
}

/** @type {(surface: Surface, event: PointerEvent) => void} */
function movePointer(surface, event) {
  const { x, y } = surface.locate(event);
  scene.pointer = { x, y };
  surface.redraw();
  if (event.buttons) return;
  const pointing = x < GUTTER ? rowAt(y) : hitAt(x, y);
  surface.canvas.style.cursor = y < RULER ? "col-resize" : pointing ? "pointer" : "default";
  hover(async (signal) => showTooltip(event, x < GUTTER ? [] : await describeAt(x, y, signal)));
}

/** @param {Surface} surface */
export function listen(surface) {
  const { canvas } = surface;
  canvas.addEventListener("wheel", (event) => turnWheel(surface, event), { passive: false });
  canvas.onpointermove = (event) => movePointer(surface, event);
  canvas.onpointerleave = () => {
    scene.pointer = null;
    hover(async () => hideTooltip());
    surface.redraw();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (press) => {
    const { x, y } = surface.locate(press);
    if (x >= GUTTER && (y < RULER || press.shiftKey || press.button === 2))
      dragRange(surface, press);
    else if (x > scene.width - SCROLLBAR && maxScroll()) dragScrollbar(surface, press);
    else dragView(surface, press);
  };
  canvas.ondblclick = (event) => {
    const { x, y } = surface.locate(event);
    const bar = x >= GUTTER && hitAt(x, y)?.bar;
    if (bar) showSpan(spanOf(bar));
  };
}
