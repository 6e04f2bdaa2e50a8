// The pieces that panels are made of.

import { isCancelled } from "../api.js";
import { button, fill, make } from "../dom.js";
import { count, place } from "../format.js";
import { paintOf } from "../theme.js";

/** @import { Child } from "../dom.js" */
/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => Child} [text] for a column of words
 * @property {(item: Item) => number} [value] for a column of numbers, which can be sorted
 * @property {(value: number) => string} [format]
 * @property {boolean} [meter] draws each value as a share of the greatest
 * @property {(item: Item) => string} [tone] a class for the cell
 */

const PAGE = 200;

/** @type {(title: Child, ...content: Child[]) => HTMLElement} */
export const pane = (title, ...content) =>
  make("div", "pane", title && make("h2", "", title), ...content);

/** @param {Child[]} each */
export const panes = (...each) => make("div", "panes", ...each);

/** @param {Child[]} controls */
export const toolbar = (...controls) => make("div", "toolbar", ...controls);

/** @param {Child[]} words */
export const muted = (...words) => make("span", "muted", ...words);

/** @param {Child[]} words */
export const nothing = (...words) => make("p", "nothing", ...words);

/** @param {(readonly [string, Child] | false | null | undefined)[]} pairs */
export const facts = (...pairs) =>
  make(
    "dl",
    "facts",
    ...pairs.flatMap((pair) => (pair ? [make("dt", "", pair[0]), make("dd", "", pair[1])] : [])),
  );

/** A name with its colour on the timeline. @param {{ name: string, color?: number }} thing */
export function named(thing) {
  const { name } = thing;
  const swatch = make("i", "swatch");
  swatch.style.background = paintOf(thing).strong;
  return make("span", { title: name }, swatch, name);
}

/** @param {{ file: string | null, line: number | null }} where */
export const located = ({ file, line }) =>
  make("span", { className: "muted", title: file ?? "" }, place(file, line));

/**
 * Buttons of which one is pressed.
 * @template {string | boolean} Value
 * @param {[Value, string][]} options
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
export const choice = (options, chosen, choose) =>
  make(
    "span",
    "choice",
    ...options.map(([value, title]) =>
      make(
        "button",
        { type: "button", ariaPressed: String(value === chosen), onclick: () => choose(value) },
        title,
      ),
    ),
  );

/**
 * @template Item
 * @param {Column<Item>} column
 * @param {Item} item
 * @param {number} greatest
 */
function cell(column, item, greatest) {
  const tone = column.tone?.(item) ?? "";
  if (!column.value) return make("td", `words ${tone}`, column.text?.(item));
  const value = column.value(item);
  const element = make(
    "td",
    `number ${tone}${column.meter ? " meter" : ""}`,
    (column.format ?? count)(value),
  );
  if (column.meter) element.style.setProperty("--share", `${Math.max(0, value / greatest) * 100}%`);
  return element;
}

/**
 * A table that sorts by any number, and shows more rows when asked.
 * @template Item
 * @param {Item[]} items
 * @param {Column<Item>[]} columns
 * @param {(item: Item) => unknown} [open] what a click on a row does
 */
export function table(items, columns, open) {
  const body = make("tbody", "");
  const greatest = columns.map(({ value }) =>
    items.reduce((most, item) => Math.max(most, value?.(item) ?? 0), 1),
  );
  /** @param {Item} item */
  const rowOf = (item) => {
    const row = make("tr", "", ...columns.map((column, at) => cell(column, item, greatest[at])));
    const onclick = () => {
      for (const other of body.children) other.classList.toggle("chosen", other === row);
      open?.(item);
    };
    const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key !== "Enter" || onclick();
    return open ? Object.assign(row, { onclick, onkeydown, tabIndex: 0 }) : row;
  };
  /** @type {(sorted: Item[], shown: number) => void} */
  const show = (sorted, shown) => {
    const more = button(`${count(sorted.length - shown)} more`, () => show(sorted, shown * 4));
    const last =
      sorted.length > shown && make("tr", "", make("td", { colSpan: columns.length }, more));
    fill(body, ...sorted.slice(0, shown).map(rowOf), last);
  };
  const heads = columns.map(({ title, value }) => {
    const head = make("th", value ? "number" : "words", title);
    if (!value) return head;
    head.onclick = () => {
      const sign = head.ariaSort === "descending" ? 1 : -1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      show(
        items.toSorted((a, b) => sign * (value(a) - value(b))),
        PAGE,
      );
    };
    return head;
  });
  show(items, PAGE);
  return make("table", "", make("thead", "", make("tr", "", ...heads)), body);
}

/**
 * Holds a place for a part that takes longer to come than the rest.
 * @param {Promise<Child>} coming
 */
export function later(coming, className = "pane") {
  const holder = make("div", { className, ariaBusy: "true" });
  coming.then(
    (part) => holder.replaceWith(part || ""),
    (error) => isCancelled(error) || holder.replaceWith(nothing(error.message)),
  );
  return holder;
}
