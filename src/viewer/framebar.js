// A bar for each frame, against the budget. When there are too many, a bar is the slowest of several.

import { ask, coalesced, latestOnly } from "./api.js";
import { byId, clamp, fill, hideTooltip, make, showStatus, showTooltip } from "./dom.js";
import { counted, duration, parseBudget } from "./format.js";
import { showFrame, showSlowFrame } from "./navigate.js";
import { drawWindow } from "./overview.js";
import { change, state, watch } from "./state.js";
import { box, Surface, setFont, textWidth, write } from "./surface.js";
import { paintOf, theme } from "./theme.js";

/** @import { FrameBars } from "./answers.js" */
/** @import { Pen } from "./surface.js" */

const MAX_PITCH = 14;
const budgetField = byId("budget", HTMLInputElement);
const seriesField = byId("series", HTMLSelectElement);
const nextButton = byId("next-slow", HTMLButtonElement);
/** @type {FrameBars} */
let frames = { bars: [], budget: 0, slow: 0 };
/** The selected zone's time in each bar's frame. */
let shares = { name: "", times: /** @type {number[]} */ ([]) };

/** @param {Surface} surface */
const pitchOf = (surface) => Math.min(MAX_PITCH, surface.width / frames.bars.length);

/** @type {(pen: Pen, surface: Surface) => void} */
function draw(pen, surface) {
  const { bars, budget } = frames;
  const { width, height } = surface;
  const { view, selection } = state;
  if (!bars.length) return;
  const pitch = pitchOf(surface);
  const worst = bars.reduce((most, bar) => Math.max(most, bar.duration), 0);
  const scale = (height - 6) / clamp(worst, budget * 1.3, budget * 2.2);
  /** @type {(color: string, at: number, time: number) => void} */
  const drawBar = (color, at, time) =>
    box(pen, color, at * pitch, height - time * scale, pitch - (pitch >= 3 ? 1 : 0), time * scale);
  bars.forEach((bar, at) => {
    const chosen = selection?.kind === "frame" && selection.at[1] === bar.index;
    drawBar(
      bar.duration > budget ? theme.bad : chosen ? theme.accent : theme.faint,
      at,
      bar.duration,
    );
    // In a bar that is cut off at the top, the share keeps its proportion.
    const cut = Math.min(1, height / scale / bar.duration);
    if (shares.times[at]) drawBar(paintOf(shares).strong, at, shares.times[at] * cut);
  });
  const y = height - budget * scale;
  for (let x = 0; x < width; x += 7) box(pen, theme.muted, x, y, 3, 1);
  setFont(pen, 10);
  const legend = shares.name ? `budget · time in ${shares.name}` : "budget";
  const room = textWidth(pen, legend) + 12;
  box(pen, theme.paper, width - room, y - 14, room, 13);
  write(pen, theme.muted, legend, width - room + 4, y - 7);
  const first = bars.findLastIndex((bar) => bar.first <= view.from);
  const last = bars.findLastIndex((bar) => bar.first < view.to);
  if (first > 0 || last < bars.length - 1)
    drawWindow(pen, Math.max(0, first) * pitch - 1, (last + 1) * pitch, height);
}

function showControls() {
  if (document.activeElement !== budgetField) budgetField.value = duration(frames.budget);
  nextButton.disabled = !frames.slow;
  fill(nextButton, frames.slow ? `${counted(frames.slow, "slow frame")}  →` : "All within budget");
}

function showSeries() {
  const { series } = state.info;
  byId("frames", HTMLElement).hidden = !series.length;
  if (seriesField.length !== series.length)
    fill(seriesField, ...series.map(({ name }, id) => make("option", { value: String(id) }, name)));
  seriesField.disabled = series.length < 2;
  seriesField.value = String(state.series);
}

function readBudget() {
  const budget = budgetField.value.trim() ? Math.round(parseBudget(budgetField.value)) : 0;
  budgetField.blur();
  if (Number.isFinite(budget)) change({ budget });
  showStatus(Number.isFinite(budget) ? "" : "A budget is like 16.7 ms or 60 fps", true);
  showControls();
}

/** @param {Surface} surface */
function listen(surface) {
  const { canvas } = surface;
  const indexAt = (/** @type {MouseEvent} */ event) =>
    Math.floor(surface.locate(event).x / pitchOf(surface));
  /** A slow frame is what people aim at, and its bar may be thin. @param {MouseEvent} event */
  const aimedAt = (event) => {
    const [at, reach] = [indexAt(event), Math.floor(6 / pitchOf(surface))];
    const near = frames.bars.slice(Math.max(0, at - reach), at + reach + 1);
    const slow = near.filter((bar) => bar.duration > frames.budget);
    return slow.sort((a, b) => b.duration - a.duration)[0] ?? frames.bars[at];
  };
  canvas.onclick = (event) => aimedAt(event) && showFrame({ index: aimedAt(event).index });
  canvas.onpointerleave = hideTooltip;
  canvas.onpointermove = (event) => {
    const bar = aimedAt(event);
    const share = shares.times[frames.bars.indexOf(bar)];
    const note = share ? `${duration(share)} in ${shares.name}` : "";
    showTooltip(event, bar ? [`Frame ${bar.index}`, duration(bar.duration), note] : []);
  };
  budgetField.onchange = readBudget;
  seriesField.onchange = () => {
    const selection = state.selection?.kind === "frame" ? null : state.selection;
    change({ series: Number(seriesField.value), budget: 0, selection });
  };
  nextButton.onclick = () => showSlowFrame(1);
}

export function startFrameBar() {
  const question = () => ({ series: state.series, columns: Math.floor(surface.width / 2) });
  const latest = latestOnly();
  const loadShares = () =>
    latest(async (signal) => {
      const site = state.zone?.site;
      const known = site && frames.bars.length;
      const answer = known && (await ask("frame-shares", { ...question(), site: site.id }, signal));
      shares = answer ? { ...site, times: answer.times } : { name: "", times: [] };
      surface.redraw();
    });
  const load = coalesced(async (signal) => {
    showSeries();
    if (!state.info.series[state.series] || surface.width < 2) return;
    const before = frames.bars.length;
    frames = await ask("frame-bars", { ...question(), budget: state.budget }, signal);
    if (frames.bars.length !== before) loadShares();
    showControls();
    surface.redraw();
  });
  const surface = new Surface(
    byId("frame-bar", HTMLCanvasElement),
    (pen) => draw(pen, surface),
    load,
  );
  listen(surface);
  watch(["info", "series", "budget"], load);
  watch(["series"], loadShares);
  let site = state.zone?.site.id;
  watch(["zone"], () => {
    if (state.zone?.site.id !== site || state.info.running) loadShares();
    site = state.zone?.site.id;
  });
  watch(["view", "selection", "dark"], () => surface.redraw());
}
