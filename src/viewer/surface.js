// A canvas that is sharp on any screen and is drawn at most once a frame.

import { theme } from "./theme.js";

/** @typedef {CanvasRenderingContext2D} Pen */

/** Kept here because asking the browser, thousands of times a frame, is slow. */
let ratio = 1;
let font = "";

export class Surface {
  width = 0;
  height = 0;
  #due = false;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {(pen: Pen) => void} draw in CSS pixels, on a cleared canvas
   * @param {() => void} [resized]
   */
  constructor(canvas, draw, resized) {
    this.canvas = canvas;
    this.draw = draw;
    this.observer = new ResizeObserver(() => {
      if (!canvas.isConnected) return this.observer.disconnect();
      this.width = canvas.clientWidth;
      this.height = canvas.clientHeight;
      resized?.();
      this.#drawNow();
    });
    this.observer.observe(canvas);
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => this.#due && this.#drawNow());
  }

  #drawNow() {
    this.#due = false;
    const { canvas, width, height } = this;
    const pen = canvas.getContext("2d", { alpha: false });
    if (!pen || !width || !height) return;
    ratio = devicePixelRatio;
    font = "";
    const [across, down] = [width, height].map((size) => Math.round(size * ratio));
    if (canvas.width !== across || canvas.height !== down)
      Object.assign(canvas, { width: across, height: down });
    pen.setTransform(across / width, 0, 0, down / height, 0, 0);
    pen.imageSmoothingEnabled = false;
    pen.textBaseline = "middle";
    setFont(pen);
    box(pen, theme.paper, 0, 0, width, height);
    this.draw(pen);
  }

  /** @param {MouseEvent} event */
  locate(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }
}

/** @param {Pen} pen */
export function setFont(pen, size = 11, weight = 400) {
  const wanted = `${weight} ${size}px ${theme.sans}`;
  if (wanted !== font) pen.font = wanted;
  font = wanted;
}

/** The nearest edge between two of the screen's pixels. @param {number} position */
export const snap = (position) => Math.round(position * ratio) / ratio;

/** @type {(pen: Pen, color: string, x: number, y: number, width: number, height: number) => void} */
export function box(pen, color, x, y, width, height) {
  pen.fillStyle = color;
  pen.fillRect(snap(x), snap(y), snap(x + width) - snap(x), snap(y + height) - snap(y));
}

/** @type {Map<string, number>} */
const widths = new Map();

/** @type {(pen: Pen, text: string) => number} */
export function textWidth(pen, text) {
  const key = font + text;
  const known = widths.get(key);
  if (known !== undefined) return known;
  if (widths.size > 20000) widths.clear();
  const { width } = pen.measureText(text);
  widths.set(key, width);
  return width;
}

/**
 * Draws as much of the text as fits in `room`, and returns the width that it took.
 * @type {(pen: Pen, color: string, text: string, x: number, y: number, room?: number) => number}
 */
export function write(pen, color, text, x, y, room = 1e4) {
  let shown = text;
  let width = textWidth(pen, text);
  for (let keep = Math.floor((text.length * room) / width) - 1; width > room; keep--) {
    if (keep < 3) return 0;
    shown = `${text.slice(0, keep)}…`;
    width = textWidth(pen, shown);
  }
  pen.fillStyle = color;
  pen.fillText(shown, snap(x), snap(y));
  return width;
}

/**
 * A name in a bar, and after it a note if there is room.
 * @type {(pen: Pen, color: string, texts: [string, () => string], x: number, y: number, width: number) => void}
 */
export function writeInBar(pen, color, [name, note], x, y, width) {
  if (width < 28) return;
  const used = write(pen, color, name, x + 4, y, width - 7);
  if (width - used < 64) return;
  const alpha = pen.globalAlpha;
  pen.globalAlpha = alpha * 0.62;
  write(pen, color, note(), x + used + 10, y, width - used - 12);
  pen.globalAlpha = alpha;
}

/** @type {(pen: Pen, color: string, corners: [number, number][]) => void} */
export function polygon(pen, color, corners) {
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  pen.fillStyle = color;
  pen.fill();
}
