// Every function of a short Duktape run, read back by Perfetto's trace_processor.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { checkZones, inPerfetto } from "../support/exports.js";
import { command, record } from "../support/viewer.js";

test("Perfetto has each of Duktape's calls, with its name, times and depth", async (t) => {
  const workload = resolve("tests/bench/workload.js");
  const trace = await record("duktape", "bench/duktape-traced", [workload, "40"]);
  const perfetto = await inPerfetto("pftrace", trace);
  assert.ok(perfetto.zones > 100000);
  assert.equal(perfetto.zones, command("info", trace).zones);
  checkZones(perfetto, trace);
  const byDepth = [];
  for (const { depth, count } of command("tree", trace).nodes)
    byDepth[depth] = (byDepth[depth] ?? 0) + count;
  const zones = "select count() from slice where category is null group by depth order by depth";
  assert.deepEqual(perfetto.column(zones), byDepth);
  t.diagnostic(`${perfetto.zones} zones`);
});
