// The program's messages and instants, in order.

import { ask, latestOnly } from "../api.js";
import { button, fill, make } from "../dom.js";
import { moment } from "../format.js";
import { showEvents } from "../navigate.js";
import { scope, trackName } from "../state.js";
import { choice, located, muted, nothing, pane, table, toolbar } from "./parts.js";

/** @import { TraceEvent } from "../answers.js" */

const LIMIT = 200;
/** @type {[string, string][]} */
const LEVELS = [
  ["debug", "All"],
  ["warning", "Warnings"],
  ["error", "Errors"],
];
const filter = { query: "", level: "debug" };

/** @param {TraceEvent[]} events */
const messageTable = (events) =>
  table(
    events,
    [
      { title: "Time", value: (event) => event.time, format: (time) => moment(time, 2) },
      { title: "Track", text: (event) => muted(trackName(event.track)) },
      {
        title: "Message",
        text: (event) => make("span", { title: event.text }, event.text),
        tone: (event) => `wide ${event.level}`,
      },
      { title: "Source", text: located },
    ],
    ({ track, time }) => showEvents(track, { from: time, to: time }),
  );

/** @param {AbortSignal} signal */
export async function messagesPanel(signal) {
  const [list, levels] = [make("div", ""), make("span", "")];
  const latest = latestOnly();
  /** @type {(skip: number, signal: AbortSignal) => Promise<void>} */
  const load = async (skip, signal) => {
    const question = { ...scope(), ...filter, skip, limit: LIMIT };
    const { events, more } = await ask("messages", question, signal);
    const pages = toolbar(
      skip > 0 && button("Earlier", () => turn(skip - LIMIT)),
      more && button("Later", () => turn(skip + LIMIT)),
    );
    fill(list, events.length ? messageTable(events) : nothing("No such messages"), pages);
    fill(
      levels,
      choice(LEVELS, filter.level, (level) => refilter({ level })),
    );
    list.parentElement?.scrollTo(0, 0);
  };
  const turn = (/** @type {number} */ skip) => latest((signal) => load(skip, signal));
  const refilter = (/** @type {Partial<typeof filter>} */ changes) =>
    Object.assign(filter, changes) && turn(0);
  const field = make("input", {
    type: "search",
    placeholder: "Filter messages",
    ariaLabel: "Filter messages",
    value: filter.query,
  });
  field.oninput = () => refilter({ query: field.value });
  await load(0, signal);
  return pane(null, toolbar(field, levels), list);
}
