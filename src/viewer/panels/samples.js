// The functions that samples fell in, beside their code.

import { ask } from "../api.js";
import { make } from "../dom.js";
import { counted, percent } from "../format.js";
import { showFunction } from "../navigate.js";
import { scope, state } from "../state.js";
import { codePane } from "./code.js";
import { located, nothing, pane, panes, table } from "./parts.js";

/** @param {AbortSignal} signal */
export async function samplesPanel(signal) {
  const { count, weight, functions } = await ask("samples", scope(), signal);
  if (!functions.length) return nothing("No samples here");
  const code = codePane();
  const share = (/** @type {number} */ time) => percent(time / weight);
  code.show(functions.find(({ library }) => !library) ?? functions[0]);
  const rows = table(
    functions,
    [
      {
        title: "Function",
        text: ({ name }) => make("span", { title: name }, name),
        tone: (row) => (row.library ? "muted" : ""),
      },
      { title: "Source", text: located },
      { title: "Self", value: (row) => row.self, format: share, meter: true },
      { title: "Total", value: (row) => row.total, format: share, meter: true },
    ],
    (row) => {
      code.show(row);
      showFunction("samples", row.name, state.tab);
    },
  );
  return panes(pane(counted(count, "sample"), rows), code.element);
}
