// The moves that the mouse, the keys and the panels' rows share.

import { jump } from "./address.js";
import { ask, latestOnly } from "./api.js";
import { showStatus } from "./dom.js";
import { change, lengthOf, limited, padded, scope, state } from "./state.js";

/** @import { Parameters } from "./api.js" */
/** @import { Place } from "./answers.js" */
/** @import { Span } from "./state.js" */

const move = latestOnly();

/** @param {number} ns */
export function pan(ns) {
  const view = limited({ from: state.view.from + ns, to: state.view.to + ns });
  change({ view, follow: false });
}

/**
 * @param {number} factor above 1 zooms out
 * @param {number} anchor the place that stays still, from 0 at the left to 1 at the right
 */
export function zoom(factor, anchor) {
  const { view, follow } = state;
  const length = lengthOf(limited({ from: 0, to: lengthOf(view) * factor }));
  const from = view.from + (lengthOf(view) - length) * (follow ? 1 : anchor);
  change({ view: limited({ from, to: from + length }) });
}

/** @param {Span} span */
export const showSpan = (span) => jump({ view: padded(span, 0.06), follow: false });

/** The present view if the span is easy to see in it, else one in which it is. @param {Span} span */
function viewOf(span) {
  const { view } = state;
  const share = lengthOf(span) / lengthOf(view);
  if (share < 0.02 || share > 1) return padded(span, share > 1 ? 0.06 : 1.5);
  if (span.from >= view.from && span.to <= view.to) return view;
  return padded(span, (1 / share - 1) / 2);
}

/** @param {{ start: number, duration: number }} zone */
export const spanOf = (zone) => ({ from: zone.start, to: zone.start + zone.duration });

/** @param {Place} zone */
export const zoneSelection = (zone) => ({ kind: "zone", at: [zone.track, zone.depth, zone.start] });

/** @param {Place} zone */
export function showZone(zone, tab = "selection") {
  jump({ selection: zoneSelection(zone), view: viewOf(spanOf(zone)), follow: false, tab });
}

/** Goes to an instant or a stretch of one track.
 * @type {(track: number, span: Span, tab?: string) => void} */
export function showEvents(track, span, tab = state.tab) {
  const margin = lengthOf(span) ? 0 : Math.min(lengthOf(state.view) / 8, 4e6);
  const view = viewOf({ from: span.from - margin, to: span.to + margin });
  jump({
    selection: { kind: "events", at: [track, span.from, span.to] },
    view,
    follow: false,
    tab,
  });
}

/**
 * Goes to the "slowest" zone that matches, or the "next" or "previous" from the selected one.
 * @type {(which: string, match: Parameters, tab?: string) => Promise<unknown>}
 */
export const findZone = (which, match, tab) =>
  move(async (signal) => {
    const selected = state.selection?.kind === "zone" ? state.selection.at : null;
    const [track, depth, start] = selected ?? [0, 0, Math.floor(state.view.from) - 1];
    const question = { which, track, depth, start, ...scope(), ...match };
    const { zone } = await ask("find", question, signal);
    showStatus(zone ? "" : `No ${which === "slowest" ? "such" : which} zone`);
    if (zone) showZone(zone, tab);
  });

/**
 * Goes to the first of the "samples" or of "memory"'s allocations that was taken in a function.
 * @type {(measure: string, name: string, tab: string) => Promise<unknown>}
 */
export const showFunction = (measure, name, tab) =>
  move(async (signal) => {
    const { event } = await ask("find-event", { ...scope(), measure, function: name }, signal);
    if (event) showEvents(event.track, { from: event.time, to: event.time }, tab);
  });

/**
 * Goes to a frame by its `index`, or to the `slow` one that follows (1) or precedes (-1) it.
 * @param {Parameters} which
 */
export const showFrame = (which) =>
  move(async (signal) => {
    const { series, budget } = state;
    if (!state.info.series[series])
      return showStatus("This trace has no frames: add ZTRACE_FRAME()");
    const { frame } = await ask("find-frame", { series, budget, ...which }, signal);
    showStatus(frame ? "" : which.slow ? "No frame is over the budget" : "No such frame");
    if (!frame) return;
    const view = padded(spanOf(frame), 0.25);
    const selection = { kind: "frame", at: [series, frame.index] };
    jump({ selection, view, follow: false, tab: "selection" });
  });

/** @param {number} direction */
export function showSlowFrame(direction) {
  const { selection, view } = state;
  if (selection?.kind === "frame") return showFrame({ index: selection.at[1], slow: direction });
  return showFrame({ time: Math.round(view.from), slow: direction });
}
