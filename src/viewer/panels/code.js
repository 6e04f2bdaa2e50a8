// A stack, and the source or machine code of the place in it that is chosen.

import { ask, latestOnly } from "../api.js";
import { button, fill, make } from "../dom.js";
import { count, counted, place } from "../format.js";
import { scope } from "../state.js";
import { choice, located, muted, nothing } from "./parts.js";

/** @import { Location } from "../answers.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {{ file: string | null, line: number | null, stack?: number, at?: number }} CodePlace */

/** Lines on each side of the marked one, so that a huge file costs no more than a small one. */
const CONTEXT = 600;
const TOKENS =
  /(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?: .*|\/))|("(?:\\.|[^"\\])*")|\b(ZONE\w*|ZTRACE_\w+)|(^\s*#\s*\w+|\b(?:if|else|for|while|do|switch|case|break|continue|return|goto|struct|enum|union|class|typedef|static|const|inline|sizeof|void|int|char|float|double|bool|unsigned|long|fn|let|def|local|function)\b)/g;
const TOKEN_CLASSES = ["comment", "string", "macro", "keyword"];

/** @param {string} text */
function highlighted(text) {
  /** @type {Child[]} */
  const parts = [];
  let done = 0;
  for (const match of text.length > 400 ? [] : text.matchAll(TOKENS)) {
    const kind = TOKEN_CLASSES[match.slice(1).findIndex(Boolean)];
    parts.push(text.slice(done, match.index), make("span", kind, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done, 2000)];
}

/** @param {{ number: string, text: Child[], samples: number, marked: boolean }[]} lines */
function listing(lines) {
  const most = lines.reduce((greatest, { samples }) => Math.max(greatest, samples), 0);
  const rows = lines.map(({ number, text, samples, marked }) => {
    const heat =
      most > 0 &&
      make("span", { className: "meter", title: "Samples" }, samples ? count(samples) : "");
    if (heat) heat.style.setProperty("--share", `${(samples / most) * 100}%`);
    return make(
      "div",
      marked ? "marked" : "",
      heat,
      make("span", "at", number),
      make("code", "", ...text),
    );
  });
  const element = make("div", "listing", make("div", "", ...rows));
  const placed = new ResizeObserver(() => {
    const marked = element.querySelector(".marked");
    if (marked instanceof HTMLElement)
      element.scrollTop = marked.offsetTop - 3 * marked.offsetHeight;
    placed.disconnect();
  });
  placed.observe(element);
  return element;
}

/** @type {(where: CodePlace, signal: AbortSignal) => Promise<Child[]>} */
async function source({ file, line, stack }, signal) {
  if (!file) return [nothing(`No source is known for this${stack ? ": compile with -g" : ""}`)];
  const { text, changed, samples } = await ask("source", { file, ...scope() }, signal);
  if (text === null)
    return [nothing(`Cannot read ${file}. If it has moved, use --source-map OLD=NEW.`)];
  const counts = new Map();
  for (const [at, added] of samples) counts.set(at, (counts.get(at) ?? 0) + added);
  const first = Math.max(1, (line ?? 0) - CONTEXT);
  const lines = text.split(/\r?\n/).slice(first - 1, first + 2 * CONTEXT);
  const rows = lines.map((words, index) => ({
    number: String(first + index),
    text: highlighted(words),
    samples: counts.get(first + index) ?? 0,
    marked: first + index === line,
  }));
  return [
    changed && make("p", "warning", "This file has changed since, so its lines may have moved."),
    listing(rows),
  ];
}

/** @type {(where: CodePlace, signal: AbortSignal) => Promise<Child[]>} */
async function assembly({ stack, at }, signal) {
  const { instructions, problem } = await ask("disassembly", { stack, at, ...scope() }, signal);
  if (problem) return [nothing(problem)];
  return [
    listing(
      instructions.map(({ address, text, ...rest }) => ({
        number: address,
        text: [text],
        ...rest,
      })),
    ),
  ];
}

/** A pane, and the function that points it at a place. */
export function codePane() {
  const element = make("div", "pane code");
  const latest = latestOnly();
  /** @type {(where: CodePlace, machine?: boolean) => void} */
  const show = (where, machine = false) => {
    element.ariaBusy = "true";
    latest(async (signal) => {
      const body = await (machine ? assembly : source)(where, signal);
      /** @type {[boolean, string][]} */
      const forms = [
        [false, "Source"],
        [true, "Assembly"],
      ];
      const title = make(
        "span",
        { title: where.file ?? "" },
        place(where.file, where.line) || "Source",
      );
      const counts = body.some((part) => part instanceof Element && part.querySelector(".meter"));
      if (counts) title.append(muted(" · with sample counts"));
      const heading = make(
        "h2",
        "",
        title,
        !!where.stack && choice(forms, machine, (form) => show(where, form)),
      );
      fill(element, heading, ...body).ariaBusy = "false";
    });
  };
  return { element, show };
}

/**
 * Innermost first. Runs of library frames are folded, unless there is nothing else.
 * @type {(stack: number, locations: Location[], show: (where: CodePlace) => void) => HTMLElement}
 */
export function stackList(stack, locations, show) {
  const list = make("div", "stack");
  const rows = locations.map((location, at) => {
    const label = make(
      "span",
      location.own ? "" : "muted",
      location.label,
      location.inlined && muted(" (inlined)"),
    );
    const where = location.file ? located(location) : muted(place(location.module, null));
    const row = button(label, () => {
      for (const other of rows) other.classList.toggle("chosen", other === row);
      show({ ...location, stack, at });
    });
    row.append(where);
    return row;
  });
  const foldable = locations.some(({ own }) => own);
  for (let at = 0, end = 1; at < rows.length; at = end++) {
    while (foldable && end < rows.length && !locations[at].own && !locations[end].own) end++;
    const run = rows.slice(at, end);
    const fold = button(muted(`⋯ ${counted(run.length, "library frame")}`), () =>
      fold.replaceWith(...run),
    );
    list.append(run.length > 1 ? fold : run[0]);
  }
  return list;
}
