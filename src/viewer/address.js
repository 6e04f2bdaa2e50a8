// Keeps the state in the address, so that reload, back and a copied link all work.

import { change, limited, state, watch, wholeTrace } from "./state.js";

/** @import { Key } from "./state.js" */

const PLAIN = /** @type {const} */ ([
  "tab",
  "query",
  "theme",
  "scroll",
  "compact",
  "follow",
  "series",
  "budget",
  "measure",
  "inverted",
]);
/** @type {Key[]} */
const KEYS = [...PLAIN, "view", "range", "active", "selection", "toggled", "pinned"];
const defaults = structuredClone(state);
let timer = 0;

function encode() {
  const { view, range, active, selection, toggled, pinned } = state;
  const parts = new URLSearchParams({ view: `${Math.round(view.from)}_${Math.round(view.to)}` });
  if (range) parts.set("range", `${range.from}_${range.to}`);
  if (active) parts.set("active", `${active.from}_${active.to}`);
  if (selection) parts.set("selection", [selection.kind, ...selection.at].join("_"));
  if (toggled.length) parts.set("toggled", toggled.join("_"));
  if (pinned.length) parts.set("pinned", pinned.join("_"));
  for (const key of PLAIN) if (state[key] !== defaults[key]) parts.set(key, String(state[key]));
  return `#${parts}`;
}

/** @param {string[]} parts */
function decodeSpan(parts) {
  const [from, to] = parts.map(Number);
  return Number.isFinite(from) && Number.isFinite(to) && from < to ? { from, to } : null;
}

/** @type {(text: string | null, usual: string | number | boolean) => string | number | boolean} */
function decodePlain(text, usual) {
  if (text === null) return usual;
  if (typeof usual === "number") return Math.max(0, Number(text) || 0);
  return typeof usual === "boolean" ? text === "true" : text;
}

export function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const list = (/** @type {string} */ key) => parts.get(key)?.split("_") ?? [];
  const [kind, ...at] = list("selection");
  const view = decodeSpan(list("view"));
  change({
    ...Object.fromEntries(PLAIN.map((key) => [key, decodePlain(parts.get(key), defaults[key])])),
    view: view ? limited(view) : wholeTrace(),
    range: decodeSpan(list("range")),
    active: decodeSpan(list("active")),
    selection: kind ? { kind, at: at.map(Number) } : null,
    toggled: list("toggled"),
    pinned: list("pinned"),
  });
}

function writeAddress() {
  clearTimeout(timer);
  timer = 0;
  if (encode() !== location.hash) history.replaceState(null, "", encode());
}

/** A change that the browser's Back button undoes. @param {Partial<typeof state>} changes */
export function jump(changes) {
  writeAddress();
  change(changes);
  if (encode() !== location.hash) history.pushState(null, "", encode());
}

export function keepAddress() {
  // Browsers refuse a page that rewrites its address on every frame.
  watch(KEYS, () => {
    timer ||= setTimeout(writeAddress, 200);
  });
  addEventListener("popstate", readAddress);
}
