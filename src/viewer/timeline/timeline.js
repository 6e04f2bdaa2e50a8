// Joins the timeline's parts, and keeps its picture up with the view.

import { coalesced } from "../api.js";
import { byId } from "../dom.js";
import { state, watch } from "../state.js";
import { Surface } from "../surface.js";
import { drawTimeline } from "./draw.js";
import { listen, scrollTo } from "./input.js";
import { GUTTER, layOut } from "./layout.js";
import { fetchPicture } from "./picture.js";
import { scene, scrollRoom, zonePlace } from "./scene.js";

/** An answer is usually here by then, and drawing the old one first would only delay it. */
const STOPGAP_MS = 20;

function revealMemory() {
  const row = scene.layout.rows.find(({ plot }) => plot?.memory);
  if (row) scrollTo(row.top - scrollRoom() / 2);
}

function revealSelection() {
  const { kind, at = [] } = state.selection ?? {};
  if (kind === "events" && at[0] < 0) return revealMemory();
  const place =
    (kind === "zone" || kind === "events") && zonePlace(at[0], kind === "zone" ? at[1] : 0);
  if (!place || state.pinned.includes(`t${at[0]}`)) return;
  const top = scene.height - scrollRoom();
  if (place.y < top || place.y + place.height > scene.height)
    scrollTo(state.scroll + place.y - top - scrollRoom() / 3);
}

export function startTimeline() {
  const canvas = byId("timeline", HTMLCanvasElement);
  let wanted = 0;
  let stopgap = 0;
  const load = coalesced(async (signal) => {
    const asked = wanted;
    scene.picture = await fetchPicture(scene.layout, scene.width, scene.height, signal);
    canvas.ariaBusy = String(asked !== wanted);
    clearTimeout(stopgap);
    stopgap = 0;
    surface.redraw();
    canvas.dispatchEvent(new Event("picture"));
  });
  const refresh = () => {
    if (scene.width <= GUTTER) return;
    wanted++;
    canvas.ariaBusy = "true";
    load();
    stopgap ||= setTimeout(() => {
      stopgap = 0;
      surface.redraw();
    }, STOPGAP_MS);
  };
  const rearrange = () => {
    Object.assign(scene, { width: surface.width, height: surface.height, layout: layOut() });
    if (scene.height && state.info.progress === 1) scrollTo(state.scroll);
    refresh();
  };
  const surface = new Surface(canvas, drawTimeline, rearrange);
  listen(surface);
  watch(["info", "toggled", "pinned", "compact", "active"], rearrange);
  watch(["selection"], () => state.active && rearrange());
  watch(["view", "scroll", "query"], refresh);
  watch(["selection"], revealSelection);
  watch(["range", "selection", "zone", "flows", "dark", "budget"], () => surface.redraw());
}
