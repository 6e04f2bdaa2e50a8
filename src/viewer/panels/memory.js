// Allocations by pool and by the line that made them.

import { ask } from "../api.js";
import { button, make } from "../dom.js";
import { bytes } from "../format.js";
import { showEvents, showFunction } from "../navigate.js";
import { scope, state } from "../state.js";
import { codePane } from "./code.js";
import { located, muted, nothing, pane, panes, table } from "./parts.js";

/** @import { MemoryFigures, Pool } from "../answers.js" */

/** @type {import("./parts.js").Column<MemoryFigures>[]} */
const FIGURES = [
  { title: "Blocks", value: (row) => row.count },
  { title: "Allocated", value: (row) => row.allocated, format: bytes, meter: true },
  { title: "At the peak", value: (row) => row.at_peak, format: bytes, meter: true },
  { title: "Not freed", value: (row) => row.leaked, format: bytes, meter: true },
];

/** @param {Pool} pool */
const showPeak = ({ peak_time }) => showEvents(-1, { from: peak_time, to: peak_time });

/** @param {AbortSignal} signal */
export async function memoryPanel(signal) {
  const { pools, lines } = await ask("memory", scope(), signal);
  if (!lines.length) return nothing("Nothing was allocated here");
  const code = codePane();
  code.show(lines[0]);
  const byPool = table(pools, [
    {
      title: "Pool",
      text: (pool) =>
        make(
          "span",
          "",
          `${pool.name} · `,
          button("show the peak", () => showPeak(pool), "link"),
        ),
    },
    ...FIGURES,
  ]);
  const byLine = table(
    lines,
    [
      {
        title: "Allocated in",
        text: (line) => make("span", "", line.function, pools.length > 1 && muted(` ${line.pool}`)),
      },
      { title: "Source", text: located },
      ...FIGURES,
    ],
    (line) => {
      code.show(line);
      showFunction("memory", line.function, state.tab);
    },
  );
  const figures = pane(null, byPool, byLine);
  figures.classList.add("broad");
  return panes(figures, code.element);
}
