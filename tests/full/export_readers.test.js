// The exports in pprof, flamegraph.pl, speedscope and DuckDB, beside the tool's own figures.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { dumped, exported, run, tools } from "../support/exports.js";
import { command, folder, launch, record } from "../support/viewer.js";

const program = "tests/programs/exported";
const kinds = await record("kinds", program, ["kinds"]);
const names = await record("names", program, ["names"]);
const deep = await record("deep", program, ["deep", "40"]);
const FLAMEGRAPH = process.env.FLAMEGRAPH ?? "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const sorted = (numbers) => numbers.filter(Boolean).sort((a, b) => a - b);

/** The self time of each chain of zones. */
const selfTimes = (trace) => sorted(command("tree", trace).nodes.map((node) => node.self_ns));

/** Each function's own figure. */
function inPprof(path, ...options) {
  const words = ["-top", "-nodefraction=0", "-nodecount=1000", ...options, path];
  const { stdout, stderr } = run(join(tools, "conda/bin/pprof"), ...words);
  assert.equal(stderr, "");
  assert.ok(!stdout.includes("\x1b"));
  const rows = stdout.matchAll(/^ *(\d+)\w* +\S+% +\S+% +\S+ +\S+% +(.*)$/gm);
  return Object.fromEntries(Array.from(rows, ([, flat, name]) => [name, Number(flat)]));
}

test("pprof: counts and self times of zones", () => {
  for (const trace of [kinds, names, deep]) {
    const { path, zones } = exported("pprof", trace);
    assert.equal(sum(Object.values(inPprof(path, "-unit=ns"))), sum(selfTimes(trace)));
    assert.equal(sum(Object.values(inPprof(path, "-sample_index=zones"))), zones);
  }
  const times = inPprof(exported("pprof", kinds).path, "-unit=ns");
  assert.deepEqual([times.predicted, times.draw], [2000, 7000]);
});

test("pprof: samples and memory, by function and by line", () => {
  const profile = (kind, ...options) =>
    inPprof(exported("pprof", kinds, "--profile", kind).path, ...options);
  assert.equal(profile("samples", "-unit=ns").feign_system, 3e6);
  assert.equal(profile("samples", "-sample_index=samples").feign_system, 3);
  const bytes = ["memory", "peak", "leaks"].map((kind) => profile(kind, "-unit=B"));
  assert.deepEqual(
    bytes.map((got) => [got.allocate_kept, got.allocate_passing]),
    [
      [100, 950],
      [100, 900],
      [100, undefined],
    ],
  );
  assert.deepEqual(sorted(Object.values(profile("memory", "-unit=B", "-lines"))), [50, 100, 900]);
});

test("flamegraph.pl: every line is read, and the times agree", () => {
  for (const trace of [names, deep]) {
    const { stdout, stderr } = run(
      "perl",
      FLAMEGRAPH,
      "--minwidth=0",
      exported("folded", trace).path,
    );
    assert.equal(stderr, "");
    assert.ok(!stdout.includes("\x1b"));
    const boxes = stdout.matchAll(/<title>.* \(([\d,]+) samples, [\d.]+%\)<\/title>/g);
    const tree = command("tree", trace);
    assert.deepEqual(
      sorted(Array.from(boxes, ([, total]) => Number(total.replaceAll(",", "")))),
      sorted([tree.total_ns, ...tree.nodes.map((node) => node.total_ns)]),
    );
  }
});

const browser = await launch();
after(() => browser.close());

/** What speedscope made of a file, as it saves it again. */
async function inSpeedscope(path) {
  const page = await browser.newPage();
  await page.route(/^https?:/, (request) => request.abort());
  await page.goto(pathToFileURL(resolve("node_modules/speedscope/dist/release/index.html")).href);
  await page.setInputFiles("input[type=file]", path);
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText(/Export$/).click(),
  ]);
  const file = JSON.parse(readFileSync(await saved.path(), "utf8"));
  await page.close();
  // A run may have stalled, which is a slice but no zone.
  return {
    frames: file.shared.frames.filter((frame) => !frame.name.startsWith("stalled")),
    profiles: file.profiles.filter((profile) => !profile.name.includes(": ztrace")),
  };
}

/** The durations of a profile's frames, in nanoseconds. */
function durationsOf({ events, unit }) {
  const scale = unit === "microseconds" ? 1000 : 1;
  const starts = [];
  return events.flatMap(({ type, at }) => {
    if (type === "C") return [Math.round((at - starts.pop()) * scale)];
    starts.push(at);
    return [];
  });
}

for (const ending of ["json", "folded", "pprof"])
  test(`speedscope: ${ending}`, async () => {
    const file = await inSpeedscope(exported(ending, names, deep).path);
    const totals = command("tree", names, deep).nodes.map((node) => node.total_ns);
    assert.equal(file.frames.length, 13);
    assert.deepEqual(sorted(file.profiles.flatMap(durationsOf)), sorted(totals));
  });

test("speedscope: equal times", async () => {
  const ties = await record("ties", program, ["ties", "2000"]);
  const file = await inSpeedscope(exported("json", ties).path);
  const durations = dumped("zone", ties).map((zone) => zone.duration_ns);
  assert.deepEqual(sorted(file.profiles.flatMap(durationsOf)), sorted(durations));
});

const duckdb = (sql) => JSON.parse(run(join(tools, "conda/bin/duckdb"), "-json", "-c", sql).stdout);

test("DuckDB: the manual's query, over many files", async () => {
  const traces = [kinds, names, deep];
  for (let i = 1; i < 8; i++) traces.push(await record(`run${i}`, program, ["deep", `${i}`]));
  mkdirSync(join(folder, "csv"));
  for (const [i, trace] of traces.entries())
    renameSync(exported("csv", trace).path, join(folder, `csv/${i}.csv`));
  const rows = duckdb(readFileSync("docs/exports.md", "utf8").match(/```sql\n(.*?)```/s)[1]);
  const figures = (zones) => zones.map((zone) => `${zone.count} ${zone.self_ns} ${zone.max_ns}`);
  const byName = new Map();
  for (const { name, count, self_ns, max_ns } of command("stats", ...traces).zones) {
    const before = byName.get(name) ?? { count: 0, self_ns: 0, max_ns: 0 };
    if (count)
      byName.set(name, {
        count: before.count + count,
        self_ns: before.self_ns + self_ns,
        max_ns: Math.max(before.max_ns, max_ns),
      });
  }
  assert.deepEqual(figures(rows).sort(), figures([...byName.values()]).sort());
  assert.equal(rows.find((row) => row.name === "level").traces, 8);
});

test("DuckDB: texts and values come back", () => {
  const rows = duckdb(`select name, text, "values" from '${exported("csv", names).path}'`);
  assert.deepEqual(
    rows.slice(0, 4).map((row) => row.name),
    ['say "hi", twice', "two\\nlines", "\\x1b[31mred", "'=1+1"],
  );
  assert.equal(rows.length, 12);
  for (const row of rows) {
    assert.equal(row.text, row.name);
    assert.deepEqual(Object.values(JSON.parse(row.values)), [1]);
  }
});
