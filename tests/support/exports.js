// What the tests of the exports share: the tool's own answers, and Perfetto's beside them.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { loadInPerfetto } from "./trace_processor.js";
import { build, folder } from "./viewer.js";

export const tools = resolve(process.env.TOOLS ?? "build/tools");

/** Runs a program in the tests' folder, where it must succeed. */
export function run(program, ...words) {
  const env = { ...process.env, XDG_CACHE_HOME: join(folder, "cache") };
  const result = spawnSync(program, words, { cwd: folder, env, encoding: "utf8", maxBuffer: 1e9 });
  assert.equal(result.status, 0, `${program}: ${result.error ?? result.stderr}`);
  return result;
}

export const ztrace = (...words) => run(join(build, "ztrace"), ...words);

/** Times become BigInts: after 104 days of uptime a double no longer holds them. */
const parse = (json) =>
  JSON.parse(json.replace(/"(start|shift)_ns":(-?\d+)/g, '"$1_ns":"$2"'), (key, value) =>
    key === "start_ns" || key === "shift_ns" ? BigInt(value) : value,
  );

/** Exports to a name with this ending; returns the summary, with the notes. */
export function exported(ending, ...words) {
  const { stdout, stderr } = ztrace("export", "--json", "-o", `${words[0]}.${ending}`, ...words);
  return { ...parse(stdout), notes: stderr };
}

/** What `ztrace dump` gives of one type. */
export const dumped = (type, ...words) =>
  ztrace("dump", ...words)
    .stdout.split("\n")
    .filter((line) => line.includes(`"type":"${type}"`))
    .map(parse);

/** Exports, loads the result, and checks that Perfetto found no fault and skipped nothing. */
export async function inPerfetto(ending, ...words) {
  const summary = exported(ending, ...words);
  const exact = await loadInPerfetto(tools, summary.path);
  const number = (cell) => (typeof cell === "bigint" ? Number(cell) : cell);
  const query = (sql) => exact(sql).map((row) => row.map(number));
  const faults = query(`select name, value from stats where value > 0 and
    (severity != 'info' or name glob '*skipped*' or name glob 'flow_*' or name glob 'misplaced*')`);
  assert.deepEqual(faults, []);
  assert.deepEqual(query("select name from slice where dur < 0"), []);
  return { ...summary, query, exact, column: (sql) => query(sql).map(([cell]) => cell) };
}

export const IS_ZONE = "ifnull(category, '') not glob 'ztrace.*'";

/** Every zone must be a slice with its name and its exact times. */
export function checkZones(perfetto, ...words) {
  const slices = perfetto.exact(
    `select name, ts, ts + dur from slice where ${IS_ZONE} order by name, ts, dur desc`,
  );
  const bytes = (zone) => Buffer.from(zone.name).toString("latin1");
  const zones = dumped("zone", ...words).map((zone) => ({ ...zone, key: bytes(zone) }));
  const byKey = (a, b) => (a.key > b.key) - (a.key < b.key);
  zones.sort(
    (a, b) => byKey(a, b) || Number(a.start_ns - b.start_ns) || b.duration_ns - a.duration_ns,
  );
  assert.ok(zones.length > 0);
  assert.equal(slices.length, zones.length);
  assert.equal(perfetto.zones, zones.length);
  zones.forEach((zone, i) => {
    const [name, start, end] = slices[i];
    const wanted = zone.start_ns + perfetto.shift_ns;
    if (name !== zone.name || start !== wanted || end !== wanted + BigInt(zone.duration_ns))
      assert.fail(`${[zone.name, wanted, zone.duration_ns]} became ${slices[i]}`);
  });
}
