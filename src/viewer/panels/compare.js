// This trace against earlier runs, zone by zone.

import { ask } from "../api.js";
import { make } from "../dom.js";
import { duration, percent } from "../format.js";
import { findZone } from "../navigate.js";
import { scope } from "../state.js";
import { located, named, nothing, pane, table } from "./parts.js";

/** @import { Difference } from "../answers.js" */

/** @type {Record<Difference["verdict"], string>} */
const TONES = { slower: "bad", new: "warning", faster: "good", vanished: "muted", same: "muted" };

/** @param {Difference} row */
const tone = (row) => TONES[row.verdict];

/** @type {(format: (size: number) => string) => (value: number) => string} */
const signed = (format) => (value) =>
  value ? (value > 0 ? "+" : "−") + format(Math.abs(value)) : "";

/** @param {number} ns */
const ifAny = (ns) => (ns ? duration(ns) : "");

/** @param {AbortSignal} signal */
export async function comparePanel(signal) {
  const { runs, rows } = await ask("compare", scope(), signal);
  if (!runs)
    return nothing(
      "To compare with an earlier run: ",
      make("kbd", "", "ztrace view after.ztrace --compare before.ztrace"),
    );
  const changes = table(
    rows,
    [
      { title: "Zone", text: (row) => (row.is_frame ? row.name : named(row)) },
      { title: "Source", text: located },
      {
        title: "Verdict",
        text: (row) =>
          row.verdict === "same"
            ? "within noise"
            : `${row.verdict}${row.by_median ? " (median)" : ""}`,
        tone,
      },
      { title: "Before", value: (row) => row.before.time, format: ifAny },
      { title: "After", value: (row) => row.after.time, format: ifAny },
      { title: "Change", value: (row) => row.change ?? 0, format: signed(percent), tone },
      {
        title: "Noise",
        value: (row) => row.noise ?? 0,
        format: (share) => (share ? `±${percent(share)}` : ""),
      },
      { title: "Calls before", value: (row) => Math.round(row.before.count) },
      { title: "Calls after", value: (row) => Math.round(row.after.count) },
      {
        title: "Self time a run",
        value: (row) => row.impact,
        format: signed(duration),
        meter: true,
      },
    ],
    (row) => findZone("slowest", { name: row.name.replace(/[*?\\]/g, "\\$&") }),
  );
  return pane(null, changes);
}
