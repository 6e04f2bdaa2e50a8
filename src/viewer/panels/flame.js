// The flame graph: zones, samples or allocations merged by their path.

import { ask } from "../api.js";
import { hideTooltip, make, showTooltip } from "../dom.js";
import { bytes, counted, duration, percent } from "../format.js";
import { findZone, showFunction } from "../navigate.js";
import { change, scope, state } from "../state.js";
import { box, Surface, writeInBar } from "../surface.js";
import { paintOf, solidPaint, theme } from "../theme.js";
import { choice, muted, nothing, pane, toolbar } from "./parts.js";

/** @import { FlameNode } from "../answers.js" */
/** @import { Pen } from "../surface.js" */
/** @typedef {FlameNode & { left: number, used: number, depth: number }} Placed */

const PITCH = 19;
const LEFT_OUT = -1;

/** Parents come before their children, and the root first. @param {FlameNode[]} nodes */
function layOut(nodes) {
  /** @type {Placed[]} */
  const placed = [];
  /** @param {FlameNode} node */
  const add = (node) => {
    const parent = placed[node.parent];
    const left = parent ? parent.left + parent.used : 0;
    placed.push({ ...node, left, used: 0, depth: parent ? parent.depth + 1 : 0 });
    if (parent) parent.used += node.value;
  };
  nodes.forEach(add);
  // What the tool left out would otherwise look like self time. Bottom-up, the root has none.
  nodes.forEach((node, parent) => {
    const value = node.value - placed[parent].used - (parent || !state.inverted ? node.self : 0);
    if (value > 0)
      add({
        ...node,
        parent,
        name: "… too small or deep to show",
        value,
        count: 0,
        site: LEFT_OUT,
      });
  });
  return placed;
}

/** @type {(nodes: Placed[], measure: string) => HTMLCanvasElement} */
function graph(nodes, measure) {
  const format = measure === "memory" ? bytes : duration;
  const noun = { zones: "zone", samples: "sample" }[measure] ?? "allocation";
  let focus = nodes[0];
  const edges = (/** @type {Placed} */ node) =>
    [node.left, node.left + node.value].map(
      (at) => Math.max(0, Math.min(1, (at - focus.left) / focus.value)) * surface.width,
    );
  const draw = (/** @type {Pen} */ pen) => {
    for (const node of nodes) {
      const [left, right] = edges(node);
      if (right - left < 0.5) continue;
      const paint =
        node.depth && node.site !== LEFT_OUT
          ? paintOf(node, node.library)
          : solidPaint(theme.hover);
      const y = node.depth * PITCH;
      box(pen, paint.fill, left, y, Math.max(1, right - left - 1), PITCH - 1);
      writeInBar(
        pen,
        paint.text,
        [node.name, () => format(node.value)],
        left,
        y + PITCH / 2,
        right - left,
      );
    }
  };
  const surface = new Surface(make("canvas", "flame"), draw);
  /** @param {MouseEvent} event */
  const nodeAt = (event) => {
    const { x, y } = surface.locate(event);
    return nodes.find(
      (node) => node.depth === Math.floor(y / PITCH) && x >= edges(node)[0] && x < edges(node)[1],
    );
  };
  const { canvas } = surface;
  canvas.style.height = `${nodes.reduce((most, { depth }) => Math.max(most, depth + 1), 0) * PITCH}px`;
  canvas.onpointerleave = hideTooltip;
  canvas.onpointermove = (event) => {
    const node = nodeAt(event);
    const share = node && `${format(node.value)} · ${percent(node.value / nodes[0].value)}`;
    showTooltip(event, node ? [node.name, share, node.count > 0 && counted(node.count, noun)] : []);
  };
  canvas.onclick = (event) => {
    focus = nodeAt(event) ?? focus;
    surface.redraw();
  };
  canvas.ondblclick = () => {
    hideTooltip();
    if (focus.site > 0) findZone("slowest", { site: focus.site });
    else if (focus.depth && !focus.site) showFunction(measure, focus.name, "selection");
  };
  return canvas;
}

/** @param {AbortSignal} signal */
export async function flamePanel(signal) {
  /** @type {[string, string][]} */
  const all = [
    ["zones", "Zones"],
    ["samples", "Samples"],
    ["memory", "Memory"],
  ];
  const measures = all.filter(([name]) => state.info.has.includes(name));
  const [measure] = measures.find(([name]) => name === state.measure) ?? measures[0] ?? all[0];
  const { nodes } = await ask(
    "flame",
    { ...scope(), measure, inverted: Number(state.inverted) },
    signal,
  );
  const controls = toolbar(
    choice(measures, measure, (chosen) => change({ measure: chosen })),
    choice(
      [
        [false, "Top-down"],
        [true, "Bottom-up"],
      ],
      state.inverted,
      (inverted) => change({ inverted }),
    ),
    muted("Click to zoom · double-click to find it on the timeline"),
  );
  return pane(
    null,
    controls,
    nodes[0]?.value ? graph(layOut(nodes), measure) : nothing("Nothing here"),
  );
}
