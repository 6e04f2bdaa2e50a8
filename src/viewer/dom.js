// Building elements. Text only ever becomes text nodes, so nothing in a trace can be markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties a string is the class
 * @param {Child[]} children
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(element, properties);
  else if (properties) element.className = properties;
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return parent;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @type {(text: Child, onclick: () => void, className?: string) => HTMLButtonElement} */
export const button = (text, onclick, className = "") =>
  make("button", { type: "button", className, onclick }, text);

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const tooltip = byId("tooltip", HTMLElement);

/**
 * @param {MouseEvent} pointer
 * @param {Child[]} lines the first is the heading; none hides it
 */
export function showTooltip(pointer, lines) {
  tooltip.hidden = !lines.length;
  if (tooltip.hidden) return;
  fill(tooltip, ...lines.map((line) => line && make("div", "", line)));
  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = pointer.clientY + 18 + offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(pointer.clientX + 12, 0, innerWidth - offsetWidth - 8)}px`;
  tooltip.style.top = `${pointer.clientY + (fitsBelow ? 18 : -10 - offsetHeight)}px`;
}

export function hideTooltip() {
  if (!tooltip.hidden) tooltip.hidden = true;
}

/**
 * Says something in the top bar. Empty text clears it.
 * @param {string} text
 */
export function showStatus(text, bad = false) {
  Object.assign(byId("status", HTMLElement), { textContent: text, className: bad ? "bad" : "" });
}

/**
 * Calls `move` until the pressed pointer is let go, then `done` with whether it ever moved.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} move
 * @param {(moved: boolean) => void} [done]
 */
export function drag(press, move, done) {
  const ended = new AbortController();
  let moved = false;
  /** @param {PointerEvent} event */
  const track = (event) => {
    moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
    if (moved) move(event);
  };
  const end = () => {
    ended.abort();
    done?.(moved);
  };
  press.preventDefault();
  hideTooltip();
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  addEventListener("pointermove", track, { signal: ended.signal });
  addEventListener("pointerup", end, { signal: ended.signal });
  addEventListener("pointercancel", end, { signal: ended.signal });
}
