// Starts the page, and keeps up with a trace that is still being indexed or written.

import { keepAddress, readAddress } from "./address.js";
import { ask, report } from "./api.js";
import { byId, fill, showStatus } from "./dom.js";
import { counted, duration } from "./format.js";
import { startFrameBar } from "./framebar.js";
import { startKeys } from "./keys.js";
import { findZone, showFrame, showSpan, showZone } from "./navigate.js";
import { startOverview } from "./overview.js";
import { startPanels } from "./panels/panels.js";
import { change, lengthOf, limited, padded, state, watch } from "./state.js";
import { startTheme } from "./theme.js";
import { startTimeline } from "./timeline/timeline.js";

const FOLLOWED_NS = 5e9;
const search = byId("search", HTMLInputElement);
const live = byId("live", HTMLButtonElement);
let indexing = true;

function showHeader() {
  const { processes, zones, progress, running } = state.info;
  const names = [...new Set(processes.map(({ name }) => name))].join(", ");
  const facts = [duration(state.info.duration), counted(zones, "zone")];
  document.title = `${names} · ztrace`;
  fill(byId("title", HTMLElement), names);
  fill(byId("summary", HTMLElement), facts.join(" · "));
  if (indexing) showStatus(progress < 1 ? `Indexing ${Math.floor(progress * 100)}%` : "");
  indexing = progress < 1;
  live.hidden = !running;
}

function keepFollowing() {
  live.ariaPressed = String(state.follow);
  live.title = state.follow ? "Following the program" : "Follow the program";
  if (!state.follow) return;
  const to = state.info.duration;
  const seesAll = state.view.from <= 0;
  const from =
    to -
    (seesAll ? Math.max(lengthOf(state.view), Math.min(to, FOLLOWED_NS)) : lengthOf(state.view));
  change({ view: limited({ from, to }), follow: state.info.running });
}

function startSearch() {
  search.oninput = () => change({ query: search.value, tab: search.value ? "search" : state.tab });
  search.onkeydown = ({ key, shiftKey }) => {
    if (key === "Enter") findZone(shiftKey ? "previous" : "next", { query: state.query }, "search");
  };
  watch(["query"], () => {
    search.value = state.query;
  });
}

/** A flight recorder's snapshot opens on what set it off, and a crash on its last moments. */
async function openOnTrouble() {
  const { alerts } = state.info;
  const alert =
    alerts.find(({ kind }) => kind === "trigger") ?? alerts.find(({ kind }) => kind === "crash");
  if (!alert) return;
  const { track, start, site } = alert;
  const to = start + alert.duration;
  change({ selection: { kind: "events", at: [track, start, to] } });
  if (alert.kind === "crash") return;
  showSpan({ from: start, to });
  const { zone } = await ask("find", { on: track, site, from: start, to: start + 1 });
  if (zone) showZone(zone);
  else if (state.info.series.length) await showFrame({ time: start + 1 });
}

async function watchTrace() {
  let fresh = !location.hash;
  readAddress();
  const { chosen, running } = state.info;
  if (fresh) change(chosen ? { range: chosen, view: padded(chosen, 0.06) } : { follow: running });
  for (;;) {
    if (fresh && state.info.progress === 1) {
      fresh = false;
      change({ series: state.info.first_series });
      if (!state.selection && !chosen) await openOnTrouble();
    }
    if (state.info.settled) return;
    change({ info: await ask("info", { after: state.info.version }) });
  }
}

async function start() {
  startTheme();
  const info = await ask("info", {});
  watch(["info"], showHeader);
  watch(["info", "follow"], keepFollowing);
  live.onclick = () => change({ follow: !state.follow });
  startTimeline();
  startOverview();
  startFrameBar();
  startPanels();
  startSearch();
  startKeys();
  change({ info });
  const watching = watchTrace();
  keepAddress();
  await watching;
}

start().catch(report);
