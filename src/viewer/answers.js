// The shapes of the tool's answers (src/tool/serve). Times are nanoseconds since the trace began,
// which a double holds exactly for 104 days. A `color` is 0, or 0x1000000 plus 0xrrggbb.

/**
 * @typedef {object} Track
 * @property {number} id
 * @property {string} name
 * @property {string} kind
 * @property {number} process
 * @property {number} tid
 * @property {number} start
 * @property {number} end
 * @property {number} [parent]
 *
 * @typedef {object} Lane
 * @property {number} id
 * @property {"zones" | "marks" | "stalls" | "locks" | "states" | "fibers" | "samples" | "leaves" | "cpus" | "frames"} kind
 * @property {number} levels
 * @property {number | null} track
 * @property {string} [name] this and the rest are for a series of frames
 * @property {number} [series]
 * @property {number} [budget]
 *
 * @typedef {{ id: number, name: string, process: number, unit: string, stepped: boolean, memory: boolean, end: number }} Plot
 * @typedef {{ name: string, host: string, path: string, pid: number, started: number, ending: string }} Process
 * @typedef {{ kind: string, text: string, track: number, site: number, start: number, duration: number }} Alert
 * @typedef {{ from: number, to: number }} Span
 *
 * @typedef {object} Info
 * @property {number} version
 * @property {number} progress of the index, up to 1
 * @property {boolean} running
 * @property {boolean} settled no answer will change again
 * @property {number} zones
 * @property {number} duration
 * @property {Span} [chosen] by the command line's filters
 * @property {Process[]} processes
 * @property {Track[]} tracks
 * @property {Lane[]} lanes
 * @property {Lane[]} series
 * @property {number} first_series
 * @property {Plot[]} plots
 * @property {Alert[]} alerts
 * @property {string[]} notes
 * @property {string[]} has the kinds of data that have a panel
 */

/**
 * @typedef {object} Label
 * @property {string} name
 * @property {"named" | "subdued" | "line" | "faint" | "accent" | "good" | "warn" | "bad"} tone
 * @property {number} id
 * @property {number} [color]
 * @property {boolean} [dimmed] it does not match the search
 *
 * @typedef {object} Timeline `cells` and `at` are offsets in the answer's bytes
 * @property {{ lane: number, level: number, bars: number[], cells: number | null }[]} levels
 * @property {{ id: number, at: number, count: number }[]} plots
 * @property {Label[]} labels
 */

/**
 * @typedef {{ track: number, depth: number, start: number, duration: number }} Place
 * @typedef {Place & { name: string, color: number }} NamedPlace
 * @typedef {(NamedPlace & { time: number })[]} Flow
 * @typedef {{ id: number, name: string, category: string, file: string, line: number, color: number }} Site
 *
 * @typedef {object} ZoneFacts
 * @property {Site} site
 * @property {number} stack
 * @property {boolean} unfinished
 * @property {boolean} skipped
 * @property {{ key: string, text: string }[]} annotations
 * @property {NamedPlace[]} parents
 * @property {boolean} has_flows
 * @typedef {NamedPlace & ZoneFacts} ZoneDetail
 *
 * @typedef {Site & Record<"count" | "total_ns" | "self_ns" | "min_ns" | "p50_ns" | "p99_ns" | "max_ns" | "incomplete", number>} SiteStatistics
 * @typedef {{ parent: number, name: string, value: number, self: number, count: number, site: number, color: number, library: boolean }} FlameNode
 * @typedef {{ label: string, file: string | null, line: number, module: string | null, own: boolean, inlined: boolean }} Location
 * @typedef {{ kind: string, time: number, track: number, text: string, level: string, file: string, line: number, stack: number }} TraceEvent
 * @typedef {{ events: TraceEvent[], more: boolean }} Events
 */

/**
 * @typedef {{ index: number, start: number, duration: number }} Frame
 * @typedef {Site & { self: number, typical_self: number, count: number }} Culprit
 * @typedef {Frame & { culprits: Culprit[] }} ExplainedFrame
 * @typedef {{ bars: (Frame & { first: number })[], budget: number, slow: number }} FrameBars
 * @typedef {Record<"count" | "budget" | "over_budget" | "p50_ns" | "p90_ns" | "p99_ns" | "max_ns", number>} FrameTimes
 *
 * @typedef {{ name: string, example?: Span & { track: number } }} LockRow
 * @typedef {LockRow & Record<"obtained" | "contended" | "wait_ns" | "max_wait_ns" | "hold_ns", number>} Lock
 * @typedef {LockRow & { holder: number, zone: string, waiter: number, count: number, time: number }} Blame
 *
 * @typedef {Record<"count" | "allocated" | "at_peak" | "leaked", number>} MemoryFigures
 * @typedef {MemoryFigures & { name: string, peak_time: number }} Pool
 * @typedef {MemoryFigures & { pool: string, function: string, file: string, line: number, stack: number }} MemoryLine
 * @typedef {{ name: string, file: string | null, line: number, library: boolean, self: number, total: number, stack: number, at: number }} SampledFunction
 *
 * @typedef {object} Difference
 * @property {string} name
 * @property {string} file
 * @property {number} line
 * @property {boolean} is_frame
 * @property {boolean} by_median the times are medians, not means
 * @property {"same" | "slower" | "faster" | "new" | "vanished"} verdict
 * @property {number | null} change
 * @property {number | null} noise
 * @property {number} impact
 * @property {{ count: number, time: number }} before
 * @property {{ count: number, time: number }} after
 */

/**
 * @typedef {{
 *   info: Info,
 *   overview: { activity: number[] },
 *   timeline: Timeline,
 *   zone: { zone: ZoneDetail | null },
 *   children: { self: number, covered: number, waiting?: number, children: (NamedPlace & { count: number, total: number })[] },
 *   flows: { flows: Flow[] },
 *   find: { zone?: NamedPlace },
 *   slowest: { slowest: NamedPlace[] },
 *   statistics: { zones: SiteStatistics[], names: number, count: number },
 *   histogram: { site?: SiteStatistics, buckets: number[][] },
 *   flame: { nodes: FlameNode[] },
 *   compare: { runs: number, rows: Difference[] },
 *   "frame-bars": FrameBars,
 *   "frame-shares": { times: number[] },
 *   "find-frame": { frame?: Frame },
 *   frames: FrameTimes & { worst: ExplainedFrame[] },
 *   frame: ExplainedFrame & { budget: number, typical: number },
 *   image: { width: number, height: number },
 *   events: Events,
 *   messages: Events,
 *   "find-event": { event?: TraceEvent },
 *   stack: { locations: Location[] },
 *   source: { text: string | null, changed: boolean, samples: [number, number][] },
 *   disassembly: { problem: string | null, instructions: { address: string, text: string, samples: number, marked: boolean }[] },
 *   locks: { locks: Lock[], blames: Blame[] },
 *   memory: { pools: Pool[], lines: MemoryLine[] },
 *   samples: { count: number, weight: number, functions: SampledFunction[] },
 * }} Answers
 */

export {};
