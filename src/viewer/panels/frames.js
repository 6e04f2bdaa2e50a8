// The report on a series of frames, and why one frame took the time that it did.

import { ask } from "../api.js";
import { button, make } from "../dom.js";
import { count, duration, moment, percent } from "../format.js";
import { findZone, showFrame, spanOf } from "../navigate.js";
import { change, scope, state } from "../state.js";
import { codePane } from "./code.js";
import {
  facts,
  later,
  located,
  muted,
  named,
  nothing,
  pane,
  panes,
  table,
  toolbar,
} from "./parts.js";

/** @import { Parameters } from "../api.js" */
/** @import { Culprit } from "../answers.js" */

/** @param {Culprit} culprit */
const excess = (culprit) => culprit.self - culprit.typical_self;

/** @param {number} ns */
const added = (ns) => `+${duration(ns)}`;

/** @type {(frame: Parameters, signal: AbortSignal) => Promise<HTMLCanvasElement | null>} */
async function frameImage(frame, signal) {
  const { width, height, bytes } = await ask("image", frame, signal);
  if (!width) return null;
  const image = new ImageData(width, height);
  new Uint8Array(bytes).forEach((byte, at) => {
    image.data[at + Math.floor(at / 3)] = byte;
    image.data[Math.floor(at / 3) * 4 + 3] = 255;
  });
  const canvas = make("canvas", { className: "image", width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @type {(at: number[], signal: AbortSignal) => Promise<Node>} */
export async function framePanel([series, index], signal) {
  const frame = await ask("frame", { series, index, budget: state.budget }, signal);
  const span = spanOf(frame);
  const over = frame.duration - frame.budget;
  const code = codePane();
  const [worst] = frame.culprits;
  const culprits = table(
    frame.culprits,
    [
      { title: "Zone", text: named },
      { title: "Self", value: (row) => row.self, format: duration },
      { title: "Usually", value: (row) => row.typical_self, format: duration },
      { title: "Extra", value: excess, format: added, meter: true },
    ],
    (row) => findZone("slowest", { site: row.id, ...span }),
  );
  if (worst) code.show(worst);
  const about = pane(
    null,
    make(
      "h3",
      "",
      `Frame ${index}`,
      make("span", over > 0 ? "figure bad" : "figure", duration(frame.duration)),
    ),
    facts(
      ["Budget", `${duration(frame.budget)}${over > 0 ? `, missed by ${duration(over)}` : ""}`],
      ["Usually", duration(frame.typical)],
      ["Start", moment(frame.start, 2)],
    ),
    toolbar(
      button("Previous", () => showFrame({ index: index - 1 })),
      button("Next", () => showFrame({ index: index + 1 })),
      button("Use as range", () => change({ range: span, tab: "statistics" })),
    ),
    later(frameImage({ series, index }, signal), ""),
  );
  about.classList.add("slim");
  const why = worst ? culprits : nothing("No zone took longer than in the frames around it");
  return panes(about, pane("What took longer than usual", why), worst && code.element);
}

/** @param {AbortSignal} signal */
export async function framesPanel(signal) {
  const report = await ask(
    "frames",
    { ...scope(), series: state.series, budget: state.budget },
    signal,
  );
  if (!report.count) return nothing("No frames here");
  const figures = pane(
    state.info.series[state.series]?.name,
    facts(
      ["Frames", count(report.count)],
      [
        "Median",
        `${duration(report.p50_ns)} (${Math.round(1e9 / Math.max(1, report.p50_ns))} a second)`,
      ],
      ["90th", duration(report.p90_ns)],
      ["99th", duration(report.p99_ns)],
      ["Max", duration(report.max_ns)],
      [
        "Slow",
        `${count(report.over_budget)} (${percent(report.over_budget / report.count)}) over ${duration(report.budget)}`,
      ],
    ),
  );
  const worst = table(
    report.worst,
    [
      { title: "Frame", value: (frame) => frame.index, format: String },
      { title: "Duration", value: (frame) => frame.duration, format: duration, meter: true },
      {
        title: "Took longer than usual",
        text: ({ culprits: [first] }) =>
          first && make("span", "", named(first), muted(` ${added(excess(first))}`)),
      },
      { title: "Source", text: ({ culprits: [first] }) => first && located(first) },
    ],
    ({ index }) => showFrame({ index }),
  );
  figures.classList.add("slim");
  return panes(
    figures,
    pane("Slowest frames", report.worst.length ? worst : nothing("All are within the budget")),
  );
}
