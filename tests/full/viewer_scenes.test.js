// The page in Chromium, on traces of other kinds: several, crashed, still growing, or awkward.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { command, folder, inPage, record, settle, start, until } from "../support/viewer.js";

import {
  click,
  content,
  openTab,
  page,
  pixelAt,
  pointOf,
  press,
  rowsOf,
  stateOf,
  typeIn,
  viewing,
} from "../support/viewer_page.js";

const scene =
  (...words) =>
  async () => [await record(words[0], "tests/programs/scene", words)];

let runs;
const twoRuns = async () => {
  runs = [
    await record("a", "tests/programs/scene", ["calls", "500", "1"]),
    await record("b", "tests/programs/scene", ["calls", "5000", "1"]),
  ];
  return [runs[1], "--compare", runs[0]];
};

viewing("two traces compare as ztrace diff has it", twoRuns, async () => {
  await openTab("Compare");
  const expected = command("diff", ...runs)
    .zones.slice(0, 20)
    .map((zone) => [zone.name, zone.verdict.replace("same", "within noise")]);
  const shown = (await rowsOf())
    .slice(0, 20)
    .map((row) => [row.Zone, row.Verdict.replace(" (median)", "")]);
  assert.deepEqual(shown, expected);
});

viewing(
  "two processes share the timeline",
  () => runs,
  async () => {
    assert.equal(
      await inPage(page, ({ scene }) => scene.layout.rows.filter((row) => row.heading).length),
      2,
    );
    await page.getByText("5,502 zones").waitFor();
  },
);

async function snapshot() {
  const flight = join(folder, "flight");
  mkdirSync(flight);
  await record("flight/t", "tests/programs/scene", ["hitch"], {
    ZTRACE_MODE: "flight",
    ZTRACE_TRIGGER: "request>50ms",
  });
  return [flight];
}

viewing("a trigger's snapshot opens on the culprit", snapshot, async () => {
  await page.locator("h3", { hasText: "request" }).waitFor();
  assert.ok((await stateOf("zone")).duration > 50e6);
});

viewing(
  "text in a trace stays text, and nanoseconds show five hours in",
  scene("awkward"),
  async () => {
    for (const tab of ["Statistics", "Messages"]) {
      await openTab(tab);
      assert.match(await content(), /<img src=x onerror="document.title='run'">&amp;/);
    }
    await openTab("Statistics");
    await click("first");
    const first = await stateOf("zone");
    assert.ok(first.start > 18000e9 && first.duration === 7);
    assert.equal(
      await pixelAt(...(await pointOf({ ...first, start: first.start + 8, duration: 1 }))),
      "255,255,255",
    );
    await page.mouse.click(...(await pointOf({ ...first, start: first.start + 10 })));
    await settle(page);
    assert.equal((await stateOf("zone")).start, first.start + 10);
    assert.equal(await page.locator("#content img").count(), 0);
  },
);

viewing("a crash opens on its stack", scene("crash"), async () => {
  assert.match(await content(), /crash signal 6/);
  assert.match(await page.locator(".marked").innerText(), /abort\(\);/);
  await press("n");
  assert.match(await page.locator("#status").innerText(), /no frames/);
});

viewing("2,000 threads scroll to the last", scene("calls", "200000", "2000"), async () => {
  const last = await inPage(page, ({ change, scene, maxScroll }) => {
    change({ scroll: maxScroll() });
    return scene.layout.rows.at(-1).strips.at(-1).lane.id;
  });
  await settle(page);
  const drawn = await inPage(page, ({ scene }) => [...scene.picture.levels.keys()]);
  assert.ok(drawn.some((key) => key.startsWith(`${last}.`)));
  assert.equal(await inPage(page, ({ scene }) => scene.layout.rows.length), 2000);
});

/** Clicks the middle of the view on the first lane that fits. */
async function clickLane(wanted) {
  const { y } = await page.locator("#timeline").boundingBox();
  const place = await inPage(
    page,
    ({ scene }, { kind, name }) => {
      const fits = ({ lane }) => lane.kind === kind && lane.name === name;
      const row = scene.layout.rows.find(({ strips }) => strips.some(fits));
      return row.top + row.strips.find(fits).top + 30;
    },
    wanted,
  );
  await page.mouse.click(812, y + place);
  await settle(page);
}

viewing("a fiber's bar leads to its zone, and H hides the other fiber", scene("jobs"), async () => {
  const notes = () =>
    inPage(page, ({ scene }) =>
      scene.layout.rows.filter(({ title }) => title === "job").map(({ note }) => note),
    );
  const both = await notes();
  assert.equal(new Set(both).size, 2);
  await typeIn("Search zones", "first");
  await click("Slowest");
  const zone = await stateOf("zone");
  await press("r");
  await press("f");
  await press("h");
  assert.deepEqual(await notes(), [both[0]]);
  await press("Escape");
  await clickLane({ kind: "fibers" });
  assert.equal((await stateOf("zone")).start, zone.start);
  assert.match(await content(), /job #\d/);
  await click("Only active tracks ×");
  assert.deepEqual(await notes(), both);
});

viewing("a click on a frame of another series goes on in that series", scene("jobs"), async () => {
  await typeIn("Search zones", "first");
  await click("Slowest");
  await press("f");
  await clickLane({ kind: "frames", name: "tick" });
  const [series, index] = (await stateOf("selection")).at;
  assert.equal(index, 2);
  await click("Next");
  assert.deepEqual((await stateOf("selection")).at, [series, 3]);
});

let server;
async function running() {
  const path = join(folder, "live.ztrace");
  server = start("tests/programs/scene", ["live"], { ZTRACE_FILE: path });
  await once(server.stdout, "data");
  return [path];
}

viewing("it follows a running program to its end", running, async () => {
  assert.equal(await page.locator("#live").getAttribute("aria-pressed"), "true");
  server.stdin.write("one\ntwo\nthree\n");
  await page.getByText("4 zones").waitFor();
  await until(page, ({ state: { view, info } }) => view.to >= info.duration);
  await typeIn("Search zones", "line");
  await click("Slowest");
  const { start: began } = await stateOf("zone");
  const isDrawnEnded = ({ scene }, time) =>
    [...scene.picture.levels.values()].some(
      ({ bars }) => bars.includes(time) && !bars[bars.indexOf(time) + 4],
    );
  await until(page, isDrawnEnded, began);
  server.stdin.write("four\n");
  await page.getByText("5 zones").waitFor();
  await page.reload();
  await settle(page);
  assert.equal((await stateOf("zone")).start, began);
  server.stdin.end();
  await page.locator("#live").waitFor({ state: "hidden" });
});
