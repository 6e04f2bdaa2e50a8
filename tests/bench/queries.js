// Every question that `ztrace view` answers, on each shape of trace: node queries.js SCALE [SHAPE...]
// Each is asked of the whole trace and of a thousandth from its middle.

import { readFileSync, rmSync } from "node:fs";
import { command, megabytes, record, serve } from "../support/viewer.js";

const SMALL = 1000;
const COLUMNS = 1400;
const LEVELS_IN_VIEW = 40;
const SHAPES = {
  irregular: 500e3,
  "random-sites": 2e6,
  "64-threads": 2e6,
  "10000-deep": 2e6,
  "new-names": 1e6,
  game: 2e6,
  server: 1e6,
  fibers: 2e6,
  sampled: 100e3,
};

/** The lanes that fill a screen, as the page asks for them. */
function screenOf(lanes) {
  let room = LEVELS_IN_VIEW;
  const shown = lanes.flatMap(({ id, levels }) => {
    const count = Math.min(levels, room);
    room -= count;
    return count ? [id, 0, count] : [];
  });
  return shown.length > 0 && { lanes: shown.join("_") };
}

/** Each is a title that begins with the route, and parameters, or a falsy value if nothing feeds it. */
function questions({ info, zone, sampled, frame }, range) {
  const has = (kind) => info.has.includes(kind);
  const { track, depth, start, site } = zone;
  const place = { track, depth, start };
  const frames = has("frames") && { series: 0, columns: COLUMNS / 2, index: frame?.index };
  const others = [...info.series, ...info.lanes.filter(({ kind }) => kind !== "zones")];
  return [
    ["info", {}],
    ["overview", { columns: COLUMNS / 3 }],
    ["timeline zones", screenOf(info.lanes.filter(({ kind }) => kind === "zones"))],
    ["timeline other lanes", screenOf(others)],
    ["timeline plots", info.plots.length && { plots: info.plots.map(({ id }) => id).join("_") }],
    ["zone", place],
    ["children", place],
    ["flows", zone.has_flows && place],
    ["find slowest", { ...range, site: site.id }],
    ["find next", { which: "next", ...place, site: site.id }],
    ["find nothing", { ...range, which: "next", query: "no such name" }],
    ["slowest", { ...range, query: "e" }],
    ["statistics", range],
    ["statistics again", { ...range, query: "e" }],
    ["histogram", { site: site.id }],
    ["flame", range],
    ["flame inverted", { ...range, inverted: 1 }],
    ["flame of samples", has("samples") && { ...range, measure: "samples" }],
    ["flame of memory", has("memory") && { ...range, measure: "memory" }],
    ["compare", range],
    ["frame-bars", frames],
    ["frame-shares", frames && { ...frames, site: site.id }],
    ["find-frame", frames && { ...frames, slow: 1, budget: 1e12 }],
    ["frames", frames && { ...frames, ...range }],
    ["frame", frames],
    ["image", frames],
    ["events", { track, from: 0, to: info.duration, ...range }],
    ["messages", has("messages") && { ...range, query: "no such text" }],
    [
      "find-event",
      (has("memory") || sampled) && {
        ...range,
        measure: sampled ? "samples" : "memory",
        function: "none",
      },
    ],
    ["stack", sampled],
    ["source", { ...range, file: site.file || "tests/bench/record_shape.c" }],
    ["disassembly", sampled && { ...range, ...sampled }],
    ["locks", has("locks") && range],
    ["memory", has("memory") && range],
    ["samples", has("samples") && range],
    ["save", range],
  ];
}

async function download(address, route, parameters) {
  const response = await fetch(`${address}api/${route}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
  return [await response.arrayBuffer(), Number(response.headers.get("Json-Length"))];
}

async function ask(address, route, parameters) {
  const [body, size] = await download(address, route, parameters);
  return JSON.parse(Buffer.from(body, 0, size).toString());
}

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** A thousandth of the trace, from a zone near its middle. */
async function narrowRange(address, { duration }) {
  const start = Math.round(duration / 2);
  const from =
    (await ask(address, "find", { which: "next", start })).zone ??
    (await ask(address, "find", { which: "previous", start })).zone;
  return { from: from.start, to: Math.ceil(from.start + duration / 1000) };
}

/** What the questions are about: the slowest zone, or the first in the range. */
async function subjects(address, info, range) {
  const found = (
    await ask(address, "find", range.to ? { which: "next", start: range.from - 1 } : {})
  ).zone;
  const { zone } = await ask(address, "zone", found);
  const { functions } = await ask(address, "samples", {});
  const own = functions.find(({ library }) => !library);
  const { frame } = info.series.length
    ? await ask(address, "find-frame", { series: 0, time: range.from ?? 0 })
    : {};
  return { info, zone, frame, sampled: own && { stack: own.stack, at: own.at } };
}

/** The whole, or else the slowest of the zooms from there to a nanosecond a column. */
async function timeZooms(address, parameters, length, range) {
  const narrow = "to" in range;
  let worst = 0;
  for (let step = length / COLUMNS / (narrow ? 4 : 1); !worst || (narrow && step > 1); step /= 4) {
    const view = { from: narrow ? range.from - (step * COLUMNS) / 2 : 0, step, columns: COLUMNS };
    worst = Math.max(
      worst,
      await timed(() => download(address, "timeline", { ...view, ...parameters })),
    );
  }
  return worst;
}

/** Returns the figures of one trace, by title. */
async function measure(shape, zones) {
  const trace = await record("shape", "bench/record-shape", [shape, String(zones)]);
  const figures = new Map([
    ["ztrace stats", [await timed(() => command("stats", trace, "--limit", "1"))]],
  ]);
  const began = performance.now();
  const { tool, address } = await serve(trace, "--compare", trace);
  let info = await ask(address, "info", {});
  while (!info.settled) info = await ask(address, "info", { after: info.version });
  figures.set("open and index", [performance.now() - began]);
  figures.set("memory then, MB", [megabytes(tool.pid, "VmHWM")]);
  for (const range of [{}, await narrowRange(address, info)]) {
    for (const [title, parameters] of questions(await subjects(address, info, range), range)) {
      const [route] = title.split(" ");
      if (!figures.has(title)) figures.set(title, []);
      if (parameters && route === "timeline")
        figures.get(title).push(await timeZooms(address, parameters, info.duration, range));
      else if (parameters)
        figures.get(title).push(await timed(() => download(address, route, parameters)));
    }
  }
  figures.set("peak memory, MB", [megabytes(tool.pid, "VmHWM")]);
  tool.kill();
  rmSync(trace);
  return figures;
}

function printLine(title, cells) {
  console.log(`  ${title.padEnd(21)}${cells.map((cell) => cell.padStart(13)).join("")}`);
}

function checkEveryRouteIsAsked(titles) {
  const asked = titles.map((title) => title.split(" ")[0]);
  for (const [, route] of readFileSync("src/tool/serve/routes.c", "utf8").matchAll(
    /\{"([\w-]+)", answer_/g,
  ))
    if (!asked.includes(route)) throw new Error(`no question for ${route}`);
}

/** With `least`, only the lines that reach it. */
async function printTable(shapes, sizeOf, least) {
  const columns = [];
  for (const shape of shapes) columns.push(await measure(shape, sizeOf(shape)));
  const titles = [...columns[0].keys()];
  checkEveryRouteIsAsked(titles);
  printLine("", shapes);
  printLine(
    "zones",
    shapes.map((shape) => sizeOf(shape).toLocaleString("en-US")),
  );
  for (const title of titles) {
    const cells = columns.map((figures) => figures.get(title));
    if (cells.flat().some((figure) => figure >= least || title.endsWith("MB")))
      printLine(
        title,
        cells.map((cell) => cell.map(Math.round).join("/")),
      );
  }
}

const [scale, ...named] = process.argv.slice(2);
const shapes = named.length ? named : Object.keys(SHAPES);
console.log(
  "the viewer's answers, in ms for the whole trace/a narrow range; lines under 10 are left out",
);
await printTable(shapes, () => SMALL, 10);
await printTable(shapes, (shape) => SHAPES[shape] * Number(scale), 10);
process.exit();
