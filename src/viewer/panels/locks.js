// Time lost to locks, and to whom.

import { ask } from "../api.js";
import { make } from "../dom.js";
import { duration } from "../format.js";
import { showEvents } from "../navigate.js";
import { scope, trackName } from "../state.js";
import { muted, nothing, pane, panes, table } from "./parts.js";

/** @param {import("../answers.js").LockRow} row */
const showLongest = ({ example }) => example && showEvents(example.track, example);

/** @param {AbortSignal} signal */
export async function locksPanel(signal) {
  const { locks, blames } = await ask("locks", scope(), signal);
  if (!locks.length) return nothing("No locks were taken here");
  const byLock = table(
    locks,
    [
      { title: "Lock", text: (lock) => lock.name },
      { title: "Taken", value: (lock) => lock.obtained },
      { title: "Contended", value: (lock) => lock.contended },
      { title: "Waited", value: (lock) => lock.wait_ns, format: duration, meter: true },
      { title: "Longest wait", value: (lock) => lock.max_wait_ns, format: duration },
      { title: "Held", value: (lock) => lock.hold_ns, format: duration },
    ],
    showLongest,
  );
  const byHolder = table(
    blames,
    [
      { title: "Waiter", text: (blame) => trackName(blame.waiter) },
      { title: "Lock", text: (blame) => blame.name },
      {
        title: "Held by",
        text: ({ holder, zone }) =>
          make("span", "", trackName(holder), zone && muted(` in ${zone}`)),
        tone: () => "broad",
      },
      { title: "Times", value: (blame) => blame.count },
      { title: "Waited", value: (blame) => blame.time, format: duration, meter: true },
    ],
    showLongest,
  );
  return panes(
    pane("Locks", byLock),
    pane("Who waited for whom", blames.length ? byHolder : nothing("Nobody")),
  );
}
