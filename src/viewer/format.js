// Numbers as people read and type them.

/** @type {[string, number][]} */
const TIME_UNITS = [
  ["h", 3600e9],
  ["min", 60e9],
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];

/** Three significant digits. @param {number} value */
function brief(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/** @param {number} ns */
export function duration(ns) {
  const unit = TIME_UNITS.find(([, size]) => Math.abs(ns) >= size * 0.9995);
  return unit && unit[1] > 1 ? `${brief(ns / unit[1])} ${unit[0]}` : `${Math.round(ns)} ns`;
}

/** A round number of nanoseconds with no digit lost or added, for axes. @param {number} ns */
export function roundTime(ns) {
  const [name, size] = TIME_UNITS.slice(2).find((unit) => Math.abs(ns) >= unit[1]) ?? ["", 1];
  return `${Number((ns / size).toPrecision(12))} ${name}`.trim();
}

/**
 * A time since the trace began, such as "1:02:03.004 005 006".
 * @param {number} ns
 * @param {number} [groups] of three digits after the point; by default those that are not zero
 */
export function moment(ns, groups) {
  const size = Math.round(Math.abs(ns));
  const seconds = Math.floor(size / 1e9);
  const digits = String(size % 1e9).padStart(9, "0");
  const kept = groups ?? Math.ceil(digits.replace(/0+$/, "").length / 3);
  const fraction = (digits.match(/.../g) ?? []).slice(0, kept).join("\u202f");
  const two = (/** @type {number} */ part) => String(Math.floor(part) % 60).padStart(2, "0");
  const whole =
    seconds < 3600 ? seconds : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
  return `${ns < 0 ? "−" : ""}${whole}${fraction && "."}${fraction}${seconds < 3600 ? " s" : ""}`;
}

/** @param {number} value */
export const count = (value) => value.toLocaleString("en-US");

/** @type {(value: number, noun: string) => string} */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, Math.abs(size))) / 10));
  return power ? `${brief(size / 1024 ** power)} ${"KMGT"[power - 1]}iB` : `${Math.round(size)} B`;
}

/** @param {number} share from 0 to 1 */
export const percent = (share) => `${(share * 100).toFixed(1)}%`;

/** @type {(value: number, unit: string) => string} */
export function quantity(value, unit) {
  if (unit === "bytes") return bytes(value);
  if (unit === "time") return duration(value);
  const number = Number.isInteger(value) ? count(value) : String(Number(value.toPrecision(4)));
  return unit === "percent" ? `${number}%` : number;
}

/** @type {(file: string | null, line: number | null) => string} */
export const place = (file, line) =>
  file ? `${file.replace(/.*[/\\]/, "")}${line ? `:${line}` : ""}` : "";

/**
 * "16.7 ms", "500us" or "60 fps" in nanoseconds; a bare number is milliseconds. Else NaN.
 * @param {string} text
 */
export function parseBudget(text) {
  const [, number, unit] = /^([\d.]+)\s*([a-zµμ]*)$/.exec(text.trim().toLowerCase()) ?? [];
  if (unit === "fps" || unit === "hz") return 1e9 / Number(number);
  const name = unit?.replace(/^[uμ]s$/, "µs") || "ms";
  return Number(number) * (TIME_UNITS.find((known) => known[0] === name)?.[1] ?? Number.NaN);
}
