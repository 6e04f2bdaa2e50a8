// What the user is looking at. All but `info`, `zone`, `flows` and `dark` is kept in the address.

import { clamp } from "./dom.js";

/** @import { Flow, Info, Track, ZoneDetail } from "./answers.js" */
/** @typedef {{ from: number, to: number }} Span nanoseconds since the trace began */
/**
 * What the Selection panel shows: a kind, and the numbers that find it.
 *   zone    track, depth, start
 *   frame   series, index
 *   events  track (-1 for none), from, to
 * @typedef {{ kind: string, at: number[] }} Selection
 */

export const state = {
  info: /** @type {Info} */ ({}),
  /** The selected zone, once the tool has described it. */
  zone: /** @type {ZoneDetail | null} */ (null),
  flows: /** @type {Flow[]} */ ([]),
  view: { from: 0, to: 1 },
  range: /** @type {Span | null} */ (null),
  selection: /** @type {Selection | null} */ (null),
  scroll: 0,
  /** The rows whose folding differs from `compact`. */
  toggled: /** @type {string[]} */ ([]),
  pinned: /** @type {string[]} */ ([]),
  compact: false,
  /** Tracks that recorded nothing from its start to its end are hidden. */
  active: /** @type {Span | null} */ (null),
  follow: false,
  tab: "selection",
  query: "",
  /** "light", "dark", or empty for the system's. */
  theme: "",
  dark: false,
  series: 0,
  /** 0 leaves it to the tool. */
  budget: 0,
  measure: "zones",
  inverted: false,
};

/** @typedef {keyof typeof state} Key */
/** @type {{ keys: Key[], listener: () => void }[]} */
const watchers = [];

/** @type {(keys: Key[], listener: () => void) => void} */
export function watch(keys, listener) {
  watchers.push({ keys, listener });
}

/** @param {Partial<typeof state>} changes */
export function change(changes) {
  const changed = Object.entries(changes)
    .filter(([key, value]) => !same(state[/** @type {Key} */ (key)], value))
    .map(([key]) => key);
  Object.assign(state, changes);
  for (const { keys, listener } of watchers)
    if (keys.some((key) => changed.includes(key))) listener();
}

/** @type {(one: unknown, other: unknown) => boolean} */
const same = (one, other) => one === other || JSON.stringify(one) === JSON.stringify(other);

/** @param {Span} span */
export const lengthOf = (span) => span.to - span.from;

/** The nearest view that is neither too close nor off the trace. @param {Span} wanted */
export function limited(wanted) {
  const whole = Math.max(state.info.duration, 100);
  // Months into a trace, a double no longer tells nanoseconds apart.
  const length = clamp(lengthOf(wanted), Math.max(20, whole * 2 ** -46), whole * 1.04);
  const margin = Math.min(length / 2, whole * 0.02);
  const from = clamp((wanted.from + wanted.to - length) / 2, -margin, whole + margin - length);
  return { from, to: from + length };
}

/** @type {(span: Span, share: number) => Span} */
export function padded(span, share) {
  const margin = lengthOf(span) * share;
  return limited({ from: span.from - margin, to: span.to + margin });
}

export const wholeTrace = () => padded({ from: 0, to: state.info.duration }, 0.01);

/** What tells a track from others of its name. @param {Track} track */
export const trackNumber = ({ kind, tid, id }) => (kind === "thread" && tid ? `${tid}` : `#${id}`);

/** @type {WeakMap<Info, Map<string, Track[]>>} */
const tracksByName = new WeakMap();

/** @param {Track} track */
export function hasNamesake({ name }) {
  const { info } = state;
  if (!tracksByName.has(info))
    tracksByName.set(
      info,
      Map.groupBy(info.tracks, (each) => each.name),
    );
  return tracksByName.get(info)?.get(name)?.length !== 1;
}

/** @param {number} id */
export function trackName(id) {
  const track = state.info.tracks[id];
  if (!track) return "";
  return hasNamesake(track) ? `${track.name} ${trackNumber(track)}` : track.name;
}

/** The panels' range as parameters of a question. */
export const scope = () => ({ ...state.range });
