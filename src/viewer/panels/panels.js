// The tabs under the timeline.

import { jump } from "../address.js";
import { addressOf, latestOnly } from "../api.js";
import { button, byId, clamp, drag, fill, make } from "../dom.js";
import { duration } from "../format.js";
import { showSpan } from "../navigate.js";
import { change, lengthOf, state, watch } from "../state.js";
import { comparePanel } from "./compare.js";
import { flamePanel } from "./flame.js";
import { framesPanel } from "./frames.js";
import { locksPanel } from "./locks.js";
import { memoryPanel } from "./memory.js";
import { messagesPanel } from "./messages.js";
import { muted, nothing } from "./parts.js";
import { samplesPanel } from "./samples.js";
import { selectionPanel } from "./selection.js";
import { searchPanel, statisticsPanel } from "./statistics.js";
import { trackSelectedZone } from "./zone.js";

/** @import { Key } from "../state.js" */
/**
 * @typedef {object} Panel
 * @property {string} title
 * @property {(signal: AbortSignal) => Promise<Node>} build
 * @property {Key[]} follows what it must be built again for
 * @property {boolean} [optional] it is offered only if the trace has such events
 */

/** @type {Record<string, Panel>} */
const PANELS = {
  selection: { title: "Selection", build: selectionPanel, follows: ["selection", "budget"] },
  statistics: { title: "Statistics", build: statisticsPanel, follows: ["range"] },
  search: { title: "Search", build: searchPanel, follows: ["range", "query"] },
  flame: { title: "Flame graph", build: flamePanel, follows: ["range", "measure", "inverted"] },
  frames: {
    title: "Frames",
    build: framesPanel,
    follows: ["range", "series", "budget"],
    optional: true,
  },
  samples: { title: "Samples", build: samplesPanel, follows: ["range"], optional: true },
  messages: { title: "Messages", build: messagesPanel, follows: ["range"], optional: true },
  locks: { title: "Locks", build: locksPanel, follows: ["range"], optional: true },
  memory: { title: "Memory", build: memoryPanel, follows: ["range"], optional: true },
  compare: { title: "Compare", build: comparePanel, follows: ["range"] },
};

/** While a range is dragged or a word typed, only where it comes to rest is worth a scan. */
const REST_MS = 120;
const content = byId("content", HTMLElement);
const latest = latestOnly();

const offered = () =>
  Object.entries(PANELS).filter(
    ([name, { optional }]) => !optional || state.info.has.includes(name),
  );

const current = () => (offered().find(([name]) => name === state.tab) ?? offered()[0])[1];

function showTabs() {
  const tabs = offered().map(([tab, panel]) => {
    const ariaSelected = String(panel === current());
    return make(
      "button",
      { type: "button", role: "tab", ariaSelected, onclick: () => change({ tab }) },
      panel.title,
    );
  });
  const list = byId("tabs", HTMLElement);
  if (!list.isEqualNode(make("div", { id: "tabs", role: "tablist" }, ...tabs))) fill(list, ...tabs);
}

function showScope() {
  const { range } = state;
  const scope = byId("scope", HTMLElement);
  if (!range) return void fill(scope, muted("Whole trace · drag on the ruler to choose a range"));
  const href = addressOf("save", { ...range });
  fill(
    scope,
    button(`Range of ${duration(lengthOf(range))}`, () => showSpan(range), "range"),
    make(
      "a",
      { href, download: "", title: "Save the range as a trace of its own" },
      "Save as a trace",
    ),
    button("Clear", () => jump({ range: null })),
  );
}

function build(delay = 0) {
  content.ariaBusy = "true";
  latest(async (signal) => {
    await new Promise((resolve) => setTimeout(resolve, delay));
    signal.throwIfAborted();
    const built = await current()
      .build(signal)
      .catch((error) => nothing(error.message));
    signal.throwIfAborted();
    fill(content, built).ariaBusy = "false";
  });
}

/** @param {PointerEvent} press */
function resize(press) {
  drag(press, ({ clientY }) => {
    byId("panel", HTMLElement).style.height =
      `${clamp(innerHeight - clientY, 36, innerHeight - 200)}px`;
  });
}

export function startPanels() {
  let stage = "";
  trackSelectedZone();
  byId("splitter", HTMLElement).onpointerdown = resize;
  watch(["info", "tab"], showTabs);
  watch(["tab", "dark"], build);
  watch(["range"], showScope);
  for (const key of new Set(Object.values(PANELS).flatMap(({ follows }) => follows)))
    watch([key], () => {
      if (current().follows.includes(key)) build(key === "range" || key === "query" ? REST_MS : 0);
    });
  // A running program changes the trace all the time, and a table must hold still to be read.
  watch(["info"], () => {
    const now = `${state.info.progress === 1} ${state.info.running}`;
    if (now !== stage) build();
    stage = now;
  });
  showScope();
}
