// The keyboard, and the help that lists it.

import { jump } from "./address.js";
import { byId, fill, make } from "./dom.js";
import { findZone, pan, showFrame, showSlowFrame, showSpan, spanOf, zoom } from "./navigate.js";
import { change, lengthOf, state, watch, wholeTrace } from "./state.js";
import { scrollTo, zoomAnchor } from "./timeline/input.js";

const help = byId("help", HTMLDialogElement);
const search = byId("search", HTMLInputElement);

/** Keys that act for as long as they are held, by place on the keyboard, given seconds passed.
 * @type {Record<string, (seconds: number) => void>} */
const MOTIONS = {
  KeyW: (seconds) => zoom(Math.exp(-4 * seconds), zoomAnchor()),
  KeyS: (seconds) => zoom(Math.exp(4 * seconds), zoomAnchor()),
  KeyA: (seconds) => pan(-lengthOf(state.view) * seconds),
  KeyD: (seconds) => pan(lengthOf(state.view) * seconds),
  ArrowUp: (seconds) => scrollTo(state.scroll - 700 * seconds),
  ArrowDown: (seconds) => scrollTo(state.scroll + 700 * seconds),
};

function zoomToSelection() {
  const { zone, range, selection } = state;
  if (zone) showSpan(spanOf(zone));
  else if (range) showSpan(range);
  else if (selection?.kind === "frame") showFrame({ index: selection.at[1] });
}

function hideInactive() {
  const { from, to } = state.range ?? state.view;
  jump({ active: state.active ? null : { from: Math.floor(from), to: Math.ceil(to) }, scroll: 0 });
}

/** @param {string} which */
const findSibling = (which) => state.zone && findZone(which, { site: state.zone.site.id });

/** @type {Record<string, () => unknown>} */
const ACTIONS = {
  f: zoomToSelection,
  r: () => jump({ range: state.zone ? spanOf(state.zone) : null, tab: "statistics" }),
  Home: () => jump({ view: wholeTrace(), follow: false }),
  0: () => ACTIONS.Home(),
  n: () => showSlowFrame(1),
  N: () => showSlowFrame(-1),
  ArrowRight: () => findSibling("next"),
  ArrowLeft: () => findSibling("previous"),
  c: () => change({ compact: !state.compact, toggled: [] }),
  h: hideInactive,
  t: () => change({ theme: state.dark ? "light" : "dark" }),
  "/": () => search.select(),
  "?": () => help.showModal(),
  Escape: () => jump({ selection: null, range: null, query: "" }),
};

const HELP = {
  Move: [
    ["Wheel", "Zoom at the pointer"],
    ["Drag", "Pan and scroll"],
    ["W,S", "Zoom in, out"],
    ["A,D", "Pan left, right"],
    ["↑,↓,Shift + wheel", "Scroll"],
    ["Home,0", "The whole trace"],
    ["F,Double click", "Zoom to the selection"],
    ["Alt + ←", "Back to where you were"],
  ],
  Select: [
    ["Click", "A zone, frame, lock wait or message"],
    ["Shift + drag", "A range; or drag on the ruler"],
    ["R", "The selected zone as the range"],
    ["←,→", "Previous, next zone of this name"],
    ["N,Shift + N", "Next, previous slow frame"],
    ["/", "Search; Enter goes to the next match"],
    ["Esc", "Clear the selection and the search"],
  ],
  Arrange: [
    ["Click a name", "Fold the row; its pin keeps it on top"],
    ["C", "Fold or unfold all"],
    ["H", "Hide the tracks that ended before this view or began after it"],
    ["T", "Light or dark"],
    ["?", "This help"],
  ],
};

function fillHelp() {
  const keysOf = (/** @type {string} */ keys) => keys.split(",").map((key) => make("kbd", "", key));
  const groups = Object.entries(HELP).flatMap(([title, lines]) => [
    make("h2", "", title),
    make(
      "dl",
      "",
      ...lines.flatMap(([keys, what]) => [make("dt", "", ...keysOf(keys)), make("dd", "", what)]),
    ),
  ]);
  fill(help, ...groups);
  help.onclick = () => help.close();
}

/** @type {Set<string>} */
const held = new Set();
let moving = false;

/** @param {number} before */
function keepMoving(before) {
  moving = true;
  requestAnimationFrame(() => {
    moving = false;
    const now = performance.now();
    for (const code of held) MOTIONS[code](Math.min(0.1, (now - before) / 1000));
    if (held.size) keepMoving(now);
  });
}

/** @param {KeyboardEvent} event */
function press(event) {
  const { key, code, target } = event;
  const typing = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (typing && key === "Escape") target.blur();
  if (typing || help.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const action =
    (event.shiftKey && ACTIONS[key]) || ACTIONS[key.length > 1 ? key : key.toLowerCase()];
  if (!action && !MOTIONS[code]) return;
  event.preventDefault();
  if (!MOTIONS[code]) return void action();
  if (held.has(code)) return;
  if (!moving) keepMoving(performance.now());
  held.add(code);
  MOTIONS[code](0.03);
}

export function startKeys() {
  fillHelp();
  addEventListener("keydown", press);
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
  byId("show-help", HTMLButtonElement).onclick = ACTIONS["?"];
  const allTracks = byId("all-tracks", HTMLButtonElement);
  allTracks.onclick = hideInactive;
  watch(["active"], () => {
    allTracks.hidden = !state.active;
  });
  byId("theme", HTMLButtonElement).onclick = ACTIONS.t;
}
