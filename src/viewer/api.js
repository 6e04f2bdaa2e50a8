// Questions to the tool. An answer is JSON, and then perhaps bytes.

import { byId, showStatus } from "./dom.js";

/** @import { Answers } from "./answers.js" */
/** @typedef {Record<string, string | number | undefined>} Parameters */

/** @type {(name: string, parameters: Parameters) => string} */
export function addressOf(name, parameters) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters))
    if (value !== undefined && value !== "") query.set(key, String(value));
  return `api/${name}?${query}`;
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal] also stops the tool's work on it
 * @returns {Promise<Answers[Name] & { bytes: ArrayBuffer }>}
 */
export async function ask(name, parameters, signal) {
  // The spinner is not for the timeline, which asks on every frame, nor for waiting for news.
  const weight = name === "timeline" || "after" in parameters ? 0 : 1;
  countPending(weight);
  try {
    return await fetchAnswer(addressOf(name, parameters), signal);
  } finally {
    countPending(-weight);
  }
}

let pending = 0;

/** @param {number} more */
function countPending(more) {
  pending += more;
  if (more) byId("waiting", HTMLElement).ariaBusy = String(pending > 0);
}

/** @type {(address: string, signal?: AbortSignal) => Promise<any>} */
async function fetchAnswer(address, signal) {
  const response = await fetch(address, { signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("ztrace view has stopped: start it again");
  });
  if (!response.ok) throw new Error(await response.text());
  const body = await response.arrayBuffer();
  const size = Number(response.headers.get("Json-Length"));
  const answer = JSON.parse(new TextDecoder().decode(new Uint8Array(body, 0, size)));
  signal?.throwIfAborted();
  return Object.assign(answer, { bytes: body.slice(size) });
}

/** @param {Error} error */
export const isCancelled = (error) => error.name === "AbortError";

/** @param {unknown} error */
export function report(error) {
  if (error instanceof Error && !isCancelled(error)) showStatus(error.message, true);
}

/** Runs one task at a time, each cancelling the one before. */
export function latestOnly() {
  let current = new AbortController();
  return (/** @type {(signal: AbortSignal) => Promise<unknown>} */ task) => {
    current.abort();
    current = new AbortController();
    return task(current.signal).catch(report);
  };
}

/**
 * For what changes with every move of the mouse: a call during a run asks for one more run after
 * it, so answers keep coming. Only a run that has become slow is cancelled, and the next then gets
 * longer, or calls that never stop would leave none finished.
 * @param {(signal: AbortSignal) => Promise<unknown>} task
 */
export function coalesced(task) {
  const PATIENCE_MS = 400;
  let patience = PATIENCE_MS;
  /** @type {AbortController | null} */
  let running = null;
  let began = 0;
  let again = false;
  return async () => {
    again = true;
    if (running && performance.now() - began > patience) running.abort();
    while (again && !running) {
      again = false;
      began = performance.now();
      running = new AbortController();
      await task(running.signal).catch(report);
      patience = running.signal.aborted ? patience * 2 : PATIENCE_MS;
      running = null;
    }
  };
}
