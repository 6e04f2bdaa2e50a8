// What is selected; with nothing selected, where to begin.

import { jump } from "../address.js";
import { ask } from "../api.js";
import { button, make } from "../dom.js";
import { count, duration, moment } from "../format.js";
import { findZone, showEvents, showFrame } from "../navigate.js";
import { state, trackName } from "../state.js";
import { codePane, stackList } from "./code.js";
import { framePanel } from "./frames.js";
import { facts, later, muted, named, nothing, pane, panes, table } from "./parts.js";
import { zonePanel } from "./zone.js";

/** @param {AbortSignal} signal */
async function busiest(signal) {
  const { zones } = await ask("statistics", {}, signal);
  const rows = table(
    zones.toSorted((a, b) => b.self_ns - a.self_ns).slice(0, 50),
    [
      { title: "Zone", text: named },
      { title: "Count", value: (row) => row.count },
      { title: "Self", value: (row) => row.self_ns, format: duration, meter: true },
    ],
    (row) => findZone("slowest", { site: row.id }),
  );
  return zones.length > 0 && pane("Where the time goes", rows);
}

/** @param {AbortSignal} signal */
async function slowFrameHint(signal) {
  const { series, budget } = state;
  const frames = await ask("frame-bars", { series, budget, columns: 1 }, signal);
  const text = `${count(frames.slow)} over the budget of ${duration(frames.budget)}, the worst ${duration(frames.bars[0]?.duration ?? 0)}. `;
  return (
    frames.slow > 0 &&
    make(
      "p",
      "trouble",
      "Frames: ",
      text,
      button("See why", () => showFrame({ index: frames.bars[0].index }), "link"),
    )
  );
}

/** What the program said about itself. @param {AbortSignal} signal */
async function programFacts(signal) {
  const { events } = await ask("events", { about: 1, limit: 30 }, signal);
  const pairs = events.map(({ text }) => text.split(/(?::| =) (.*)/s));
  return facts(...pairs.map(([key, value]) => /** @type {const} */ ([key, value])));
}

/** @param {AbortSignal} signal */
async function summaryPanel(signal) {
  const { processes, notes, alerts, series, progress } = state.info;
  const troubles = alerts
    .filter(({ kind }) => kind !== "history")
    .slice(0, 5)
    .map(({ text, track, start, duration: length }) =>
      make(
        "p",
        "trouble",
        `${text}. `,
        button(
          "Go there",
          () => showEvents(track, { from: start, to: start + length }, "selection"),
          "link",
        ),
      ),
    );
  const about = processes
    .slice(0, 20)
    .map(({ name, pid, host, path, started, ending }) =>
      facts(
        ["Program", `${name} (${pid}) on ${host}, ${ending}`],
        ["Recorded", new Date(started).toLocaleString()],
        ["File", path],
      ),
    );
  const hints = [
    ["Click", "a zone for its source"],
    ["Wheel", "to zoom"],
    ["Drag", "to pan"],
    ["?", "for all keys"],
  ];
  return panes(
    pane(
      "This trace",
      series.length > 0 && later(slowFrameHint(signal), ""),
      ...troubles,
      ...notes.map((note) => make("p", "warning", note)),
      ...about,
      later(programFacts(signal), ""),
      make("p", "hints", ...hints.map(([key, what]) => muted(make("kbd", "", key), ` ${what}`))),
    ),
    progress === 1 && later(busiest(signal)),
  );
}

/** What happened on a track in a stretch of time, other than zones.
 * @type {(at: number[], signal: AbortSignal) => Promise<Node>} */
async function eventsPanel([track, from, to], signal) {
  const { events, more } = await ask("events", { track, from, to }, signal);
  if (!events.length) return nothing("Nothing but zones was recorded here");
  const code = codePane();
  const stackPane = pane(null);
  /** @param {(typeof events)[number]} event */
  const open = async (event) => {
    const { locations } = await ask("stack", { stack: event.stack }, signal);
    const at = Math.max(
      0,
      locations.findIndex(({ own }) => own),
    );
    stackPane.hidden = !locations.length;
    stackPane.replaceChildren(
      make("h2", "", "Stack"),
      stackList(event.stack, locations, code.show),
    );
    code.show(locations.length ? { ...locations[at], stack: event.stack, at } : event);
  };
  await open(events.findLast(({ kind }) => kind === "crash") ?? events[0]);
  const list = table(
    events,
    [
      { title: "Time", value: (event) => event.time, format: (time) => moment(time, 3) },
      {
        title: "Event",
        text: (event) => make("span", "", muted(`${event.kind.replace("_", " ")} `), event.text),
      },
    ],
    open,
  );
  const title = `On ${trackName(track)}${to > from ? `, for ${duration(to - from)}` : ""}`;
  const asRange =
    to > from && button("Use as range", () => jump({ range: { from, to }, tab: "statistics" }));
  return panes(
    pane(title, list, more && nothing("There are more: zoom in"), asRange),
    stackPane,
    code.element,
  );
}

/** @param {AbortSignal} signal */
export function selectionPanel(signal) {
  const { kind, at = [] } = state.selection ?? {};
  if (kind === "zone") return zonePanel(signal);
  if (kind === "frame") return framePanel(at, signal);
  return kind === "events" && at[0] >= 0 ? eventsPanel(at, signal) : summaryPanel(signal);
}
