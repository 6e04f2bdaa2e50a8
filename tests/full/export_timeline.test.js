// The perfetto and chrome exports, read by Perfetto's trace_processor.

import assert from "node:assert/strict";
import { test } from "node:test";
import { checkZones, dumped, inPerfetto } from "../support/exports.js";
import { record } from "../support/viewer.js";

const program = "tests/programs/exported";
const kinds = await record("kinds", program, ["kinds"]);
const names = await record("names", program, ["names"]);
const deep = await record("deep", program, ["deep", "700"]);
const fibers = await record("fibers", program, ["fibers", "1000"]);
const ties = await record("ties", program, ["ties", "2000"]);
const demo = await record("demo", "examples/demo", [], { ZTRACE_SAMPLE_HZ: "1000" });
const crash = await record("crash", program, ["crash"]);

/** The arguments of the first slice that fits. */
function argumentsOf(perfetto, condition) {
  const rows = perfetto.exact(`select key, coalesce(string_value, int_value, real_value) from args
    where arg_set_id = (select arg_set_id from slice where ${condition})`);
  return Object.fromEntries(
    rows.map(([key, value]) => [key.replace(/^(debug|args)\./, ""), value]),
  );
}

const namesIn = (perfetto, kind) =>
  perfetto.column(`select name from slice where category = 'ztrace.${kind}' order by ts`);

const arrows = (perfetto) =>
  perfetto.column(`select a.name || '>' || b.name from flow
    join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1`);

for (const ending of ["pftrace", "json"]) {
  const all = await inPerfetto(ending, kinds);

  test(`${ending}: zones of every kind of track have their times`, () => checkZones(all, kinds));

  test(`${ending}: annotations, stacks and the unfinished mark`, () => {
    const got = argumentsOf(all, "name = 'annotated' and category = 'io'");
    assert.deepEqual(
      [got.text, got["text#2"], got.least, got.ratio, got.color],
      ["first", "second 2", -(2n ** 63n), 0.25, "#ff8000"],
    );
    assert.match(got.stack, /^annotate \(.*exported\.c:\d+\)\n(.*\n)*main /);
    assert.equal(argumentsOf(all, "name = 'left open'").unfinished, 1n);
  });

  test(`${ending}: messages, instants and information`, () => {
    const got = argumentsOf(all, "category = 'ztrace.message' and name glob '3 of them*'");
    assert.equal(got.level, "warning");
    assert.match(got.stack, /^annotate /);
    assert.deepEqual(namesIn(all, "instant"), ["moment"]);
    assert.equal(argumentsOf(all, "name = 'version'").value, "1.2");
  });

  test(`${ending}: plots, parameters and memory are counters`, () => {
    const values = (name) =>
      all.column(`select value from counter join process_counter_track t on t.id = track_id
        where t.name glob '${name}*' order by ts`);
    assert.deepEqual(values("queue"), [-5, 1.5, 2 ** 64]);
    assert.deepEqual(namesIn(all, "plot"), ["queue = NaN"]);
    assert.deepEqual(values("workers"), [4]);
    assert.deepEqual(values("memory: heap"), [100, 1000, 100, 150, 100]);
  });

  test(`${ending}: frames`, () => {
    assert.deepEqual(namesIn(all, "frame"), ["frame", "frame", "frame", "audio"]);
    assert.equal(argumentsOf(all, "name = 'frame' order by ts desc").frame, 3n);
  });

  test(`${ending}: holds that cross, and who blocked a wait`, () => {
    const [a, b] = all.query(`select name, ts + dur from slice
      where category = 'ztrace.lock_hold' order by ts`);
    assert.deepEqual([a[0], b[0]], ["hold a", "hold b"]);
    assert.ok(a[1] < b[1]);
    assert.equal(argumentsOf(all, "name = 'wait for a'").held_by, "worker");
  });

  test(`${ending}: tracks and threads of one name stay two`, () => {
    const tracks = (name) =>
      all.column(`select ifnull(track.name, thread.name) from slice
        join track on track.id = track_id left join thread_track t on t.id = track_id
        left join thread using (utid) where slice.name = '${name}' order by ts`);
    assert.deepEqual(tracks("predicted"), ["twin", "twin (2)"]);
    assert.deepEqual(all.column("select count() from thread where name = 'worker'"), [2]);
  });

  test(`${ending}: arrows point from cause to effect`, () => {
    assert.deepEqual(arrows(all), ["flow>flow", "produce>consume", "submit>draw"]);
  });

  test(`${ending}: switches, and the tracer's own marks`, () => {
    assert.equal(argumentsOf(all, "name = 'CPU 3'").then, "preempted");
    assert.equal(argumentsOf(all, "name = 'woken'").by_thread, 77n);
    assert.equal(argumentsOf(all, "name = 'events dropped' and dur > 0").events, 42n);
    assert.ok(all.column("select dur from slice where category = 'ztrace.stall'")[0] > 0);
  });

  test(`${ending}: samples`, () => {
    const leaves =
      ending === "json"
        ? namesIn(all, "sample")
        : all.column(`select frame.name from perf_sample join thread using (utid)
            join stack_profile_callsite site on site.id = callsite_id
            join stack_profile_frame frame on frame.id = frame_id where thread.name = 'worker'`);
    assert.deepEqual(leaves, Array(3).fill("feign_system"));
  });

  test(`${ending}: a crash`, async () => {
    const got = argumentsOf(await inPerfetto(ending, crash), "category = 'ztrace.crash'");
    assert.equal(got.signal, 6n);
    assert.match(got.stack, /^main /m);
  });

  test(`${ending}: hostile names`, async () => checkZones(await inPerfetto(ending, names), names));

  test(`${ending}: equal times`, async () => checkZones(await inPerfetto(ending, ties), ties));

  test(`${ending}: a real program`, async () => {
    const perfetto = await inPerfetto(ending, demo);
    checkZones(perfetto, demo);
    const [samples] = perfetto.column("select count() from perf_sample");
    assert.equal(samples + namesIn(perfetto, "sample").length, dumped("sample", demo).length);
    const repeats = "select cpu from perf_counter_track group by cpu having count() > 1";
    assert.deepEqual(perfetto.column(repeats), []);
  });

  test(`${ending}: zones nested deeper than Perfetto can`, async () => {
    const perfetto = await inPerfetto(ending, deep);
    checkZones(perfetto, deep);
    assert.match(perfetto.notes, /450 went on tracks named "from depth 250"/);
  });

  test(`${ending}: a thousand fibers of one name`, async () => {
    const perfetto = await inPerfetto(ending, fibers);
    checkZones(perfetto, fibers);
    const count = "select count(distinct track_id) from slice where name = 'resumed'";
    assert.deepEqual(perfetto.column(count), [1000]);
    assert.equal(namesIn(perfetto, "fiber").length, 2000);
  });

  test(`${ending}: several processes`, async () => {
    const perfetto = await inPerfetto(ending, names, kinds);
    checkZones(perfetto, names, kinds);
    assert.deepEqual(perfetto.column("select count() from process where name = 'exported'"), [2]);
  });

  test(`${ending}: filters leave no loose ends`, async () => {
    const zone = (name) => dumped("zone", kinds).find((candidate) => candidate.name === name);
    const [consume, produce] = [zone("consume"), zone("produce")];
    const shorter = Math.min(consume.duration_ns, produce.duration_ns);
    for (const filter of [
      ["--name", "consume"],
      ["--longer-than", `${shorter}ns`],
      ["--from", `@${consume.start_ns + BigInt(consume.duration_ns - 1)}ns`],
      ["--track", "queue 0"],
      ["--where", "ratio=0.25"],
    ])
      checkZones(await inPerfetto(ending, kinds, ...filter), kinds, ...filter);
  });
}

test("pftrace: source lines, units and groups", async () => {
  const perfetto = await inPerfetto("pftrace", kinds);
  const got = argumentsOf(perfetto, "name = 'submit'");
  assert.equal(got["source.function_name"], "use_gpu");
  assert.match(got["source.file_name"], /exported\.c$/);
  assert.deepEqual(perfetto.column("select unit from counter_track where name = 'queue'"), [
    "bytes",
  ]);
  const groups = `select parent.name from process_track child
    join track parent on parent.id = child.parent_id where child.name glob 'twin*'`;
  assert.deepEqual(perfetto.column(groups), ["display", "display"]);
});
