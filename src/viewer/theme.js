// Colours for the canvases: the style sheet's, and one for each name.

import { change, state, watch } from "./state.js";

const PROPERTIES = /** @type {const} */ ([
  "paper",
  "chrome",
  "hover",
  "line",
  "grid",
  "ink",
  "muted",
  "faint",
  "accent",
  "wash",
  "bad",
  "warn",
  "good",
  "sans",
]);

export const theme = /** @type {Record<(typeof PROPERTIES)[number], string>} */ ({});

/**
 * @typedef {object} Paint
 * @property {string} fill
 * @property {string} text legible on `fill`
 * @property {string} strong for thin marks, which would vanish in `fill`
 * @property {number} pixel `strong` as ImageData stores it, with no alpha
 */

/** @type {Map<string | number, Paint>} */
const paints = new Map();
const HUES = 16;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  const dark = state.theme ? state.theme === "dark" : systemIsDark.matches;
  document.documentElement.classList.toggle("dark", dark);
  const style = getComputedStyle(document.documentElement);
  for (const name of PROPERTIES) theme[name] = style.getPropertyValue(`--${name}`).trim();
  paints.clear();
  change({ dark });
}

export function startTheme() {
  applyTheme();
  watch(["theme"], applyTheme);
  systemIsDark.addEventListener("change", applyTheme);
}

const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** Lets the browser turn any CSS colour into bytes. @param {string} color */
function channels(color) {
  if (!probe) throw new Error("this browser has no canvas");
  probe.fillStyle = color;
  probe.fillRect(0, 0, 1, 1);
  return probe.getImageData(0, 0, 1, 1).data;
}

/** @type {(key: string | number, fill: string, strong: string) => Paint} */
function mix(key, fill, strong) {
  const [red, green, blue] = channels(fill);
  const bright = 0.299 * red + 0.587 * green + 0.114 * blue > 145;
  const thin = channels(strong);
  const paint = {
    fill: `rgb(${red} ${green} ${blue})`,
    text: bright ? "#14161b" : "#ffffff",
    strong: `rgb(${thin[0]} ${thin[1]} ${thin[2]})`,
    pixel: thin[0] | (thin[1] << 8) | (thin[2] << 16),
  };
  if (paints.size > 4096) paints.clear();
  paints.set(key, paint);
  return paint;
}

/** @param {string} color */
export const solidPaint = (color) => paints.get(color) ?? mix(color, color, color);

/** The colour that the program chose, else the name's. @param {{ name: string, color?: number }} thing */
export const paintOf = ({ name, color }, subdued = false) =>
  color ? solidPaint(`#${color.toString(16).slice(1)}`) : namePaint(name, subdued);

/**
 * A name has the same colour everywhere. All are equally light, and red is kept for trouble.
 * @param {string} name
 * @param {boolean} subdued
 */
function namePaint(name, subdued) {
  let hash = 2166136261;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  const slot = (Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) >>> 16) % HUES;
  const key = subdued ? slot + HUES : slot;
  const known = paints.get(key);
  if (known) return known;
  const hue = 55 + (slot * 285) / (HUES - 1);
  const chroma = subdued ? 0.035 : 0.085;
  const [fill, strong] = state.dark ? [0.5, 0.6] : [subdued ? 0.9 : 0.85, 0.76];
  return mix(key, `oklch(${fill} ${chroma} ${hue})`, `oklch(${strong} ${chroma * 1.3} ${hue})`);
}
