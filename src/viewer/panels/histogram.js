// How long a site's zones take, on a logarithmic axis, with one of them marked.

import { clamp, hideTooltip, make, showTooltip } from "../dom.js";
import { counted, duration, roundTime } from "../format.js";
import { findZone } from "../navigate.js";
import { box, Surface, setFont, textWidth, write } from "../surface.js";
import { paintOf, theme } from "../theme.js";

/** @import { SiteStatistics } from "../answers.js" */
/** @import { Pen } from "../surface.js" */

const BINS = 40;
const AXIS = 15;

/** @type {(site: SiteStatistics, buckets: number[][], marked: number) => HTMLCanvasElement} */
export function histogram(site, buckets, marked) {
  const low = Math.log(Math.max(1, Math.min(site.min_ns, marked))) - 0.2;
  const high = Math.log(Math.max(1, site.max_ns, marked)) + 0.2;
  const shareOf = (/** @type {number} */ ns) => (Math.log(Math.max(1, ns)) - low) / (high - low);
  const edge = (/** @type {number} */ bin) => Math.exp(low + (bin / BINS) * (high - low));
  const counts = new Array(BINS).fill(0);
  for (const [from, to, count] of buckets)
    counts[Math.floor(shareOf(clamp((from + to) / 2, site.min_ns, site.max_ns)) * BINS)] += count;

  /** @type {(pen: Pen, text: string, color: string, ns: number, y: number) => void} */
  const label = (pen, text, color, ns, y) => {
    const width = textWidth(pen, text);
    write(
      pen,
      color,
      text,
      clamp(shareOf(ns) * surface.width - width / 2, 0, surface.width - width),
      y,
    );
  };
  const draw = (/** @type {Pen} */ pen) => {
    const { width, height } = surface;
    const [floor, most] = [height - AXIS, Math.max(...counts)];
    counts.forEach((count, bin) => {
      const size = count && Math.max(2, Math.sqrt(count / most) * (floor - AXIS));
      box(pen, paintOf(site).strong, (bin * width) / BINS, floor - size, width / BINS - 1, size);
    });
    box(pen, theme.line, 0, floor, width, 1);
    setFont(pen, 10);
    const factors = high - low > 5 ? [1] : high - low > 1.5 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
    for (let decade = 1; decade < edge(BINS); decade *= high - low > 14 ? 100 : 10)
      for (const ns of factors.map((factor) => factor * decade))
        if (shareOf(ns) > 0 && shareOf(ns) < 1)
          label(pen, roundTime(ns), theme.muted, ns, height - 6);
    if (!marked) return;
    box(pen, theme.ink, shareOf(marked) * width, AXIS - 2, 1, floor - AXIS + 2);
    label(pen, "this one", theme.ink, marked, 6);
  };

  const surface = new Surface(make("canvas", "histogram"), draw);
  const binAt = (/** @type {MouseEvent} */ event) =>
    clamp(Math.floor((surface.locate(event).x / surface.width) * BINS), 0, BINS - 1);
  surface.canvas.onpointerleave = hideTooltip;
  surface.canvas.onpointermove = (event) => {
    const bin = binAt(event);
    showTooltip(event, [
      counted(counts[bin], "zone"),
      `${duration(edge(bin))} – ${duration(edge(bin + 1))}`,
    ]);
  };
  surface.canvas.onclick = (event) => {
    hideTooltip();
    findZone("slowest", { site: site.id, longest: Math.ceil(edge(binAt(event) + 1)) });
  };
  return surface.canvas;
}
