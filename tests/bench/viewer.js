// The viewer on large traces: node viewer.js [ZONES THREADS]...

import { readFileSync, rmSync } from "node:fs";
import { inPage, launch, megabytes, newPage, record, settle, view } from "../support/viewer.js";

const TARGET_ZONES = 100e6;
const MOVES = 150;

function verdict(what, measured, target, unit) {
  const judged = target && `target ${target} ${unit}: ${measured <= target ? "met" : "MISSED"}`;
  console.log(`  ${what.padEnd(30)} ${measured.toFixed(0).padStart(6)} ${unit}   ${judged || ""}`);
}

async function processesOf(browser) {
  const session = await browser.newBrowserCDPSession();
  return (await session.send("SystemInfo.getProcessInfo")).processInfo;
}

/** Milliseconds of CPU so far, as [the tool's, Chromium's]. */
async function cpuTimes(tool, browser) {
  const fields = readFileSync(`/proc/${tool.pid}/stat`, "utf8").split(" ");
  const processes = await processesOf(browser);
  return [
    (Number(fields[13]) + Number(fields[14])) * 10,
    processes.reduce((sum, { cpuTime }) => sum + cpuTime * 1000, 0),
  ];
}

/** The renderer's own memory: its heap and canvases, without Chromium's code. */
async function pageMegabytes(browser) {
  const renderers = (await processesOf(browser)).filter(({ type }) => type === "renderer");
  return Math.max(
    ...renderers.map(({ id }) => megabytes(id, "RssAnon") + megabytes(id, "RssShmem")),
  );
}

/** From each turn of the wheel until the tool's answer for it has been painted. */
async function timeMoves({ state, scene, xOf }, count) {
  const canvas = document.getElementById("timeline");
  const { top } = canvas.getBoundingClientRect();
  const times = [];
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  // Idle time is easy to draw, so the pointer goes where zones are too dense to tell apart.
  const busyX = () => {
    const { levels, from, step } = scene.picture;
    const rows = [...levels.values()].filter(({ cells }) => cells);
    const cells = rows[Math.floor(random() * rows.length)]?.cells ?? [];
    const xs = [...cells.keys()].filter((at) => cells[at]).map((at) => xOf(from + at * step));
    const shown = xs.filter((x) => x > 200 && x < scene.width);
    return shown[Math.floor(random() * shown.length)] ?? scene.width / 2;
  };
  for (let inwards = true; times.length < count; ) {
    const length = state.view.to - state.view.from;
    inwards = length >= state.info.duration || (inwards && length > 2000);
    const turn =
      times.length % 2 ? { deltaX: (random() - 0.5) * 400 } : { deltaY: inwards ? -250 : 250 };
    const place = { clientX: busyX(), clientY: top + 100 };
    const before = state.view.from;
    const began = performance.now();
    const drawn = new Promise((resolve) =>
      canvas.addEventListener("picture", resolve, { once: true }),
    );

    canvas.dispatchEvent(new WheelEvent("wheel", { ...turn, ...place }));
    if (state.view.from === before)
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: -50, ...place }));
    await drawn;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b);
}

async function measure(browser, zones, threads) {
  const trace = await record("large", "tests/programs/scene", ["calls", zones, threads]);
  const page = await newPage(browser);
  const timed = zones <= TARGET_ZONES;
  console.log(`viewer: ${zones / 1e6}M zones on ${threads} thread${threads > 1 ? "s" : ""}`);
  const began = performance.now();
  const tool = await view(page, trace);
  await inPage(page, async ({ scene }) => {
    while (!scene.picture?.levels.size) await new Promise(requestAnimationFrame);
  });
  verdict("first picture", performance.now() - began, 2000, "ms");
  await inPage(page, async ({ state }) => {
    while (state.info.progress < 1) await new Promise((resolve) => setTimeout(resolve, 20));
  });
  verdict("whole trace indexed", performance.now() - began, 0, "ms");
  await settle(page);
  const before = await cpuTimes(tool, browser);
  const times = await inPage(page, timeMoves, MOVES);
  const [toolCpu, browserCpu] = (await cpuTimes(tool, browser)).map((ms, at) => ms - before[at]);
  verdict("pan or zoom, median", times[MOVES >> 1], 0, "ms");
  verdict("pan or zoom, 95th percentile", times[Math.floor(MOVES * 0.95)], timed && 50, "ms");
  verdict("CPU a move, in the tool", toolCpu / MOVES, 0, "ms");
  verdict("CPU a move, in Chromium", browserCpu / MOVES, 0, "ms");
  verdict("tool's peak memory", megabytes(tool.pid, "VmHWM"), 300, "MB");
  verdict("page's memory", await pageMegabytes(browser), 200, "MB");
  if (page.errors.length) throw new Error(page.errors.join("\n"));
  await page.close();
  tool.kill();
  rmSync(trace);
}

const asked = process.argv.slice(2).map(Number);
const cases = asked.length ? asked : [TARGET_ZONES, 1, TARGET_ZONES, 2000];
const browser = await launch();
try {
  for (let at = 0; at < cases.length; at += 2) await measure(browser, cases[at], cases[at + 1]);
} finally {
  await browser.close();
}
process.exit();
