// The page in Chromium, on the demo: it shows what the commands print, and its controls do what they say.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { bytes, count, duration, moment, parseBudget } from "../../src/viewer/format.js";
import {
  command,
  folder,
  inPage,
  newPage,
  record,
  settle,
  until,
  view,
} from "../support/viewer.js";

import {
  browser,
  click,
  content,
  dragMouse,
  lengthOf,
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

const demo = await record("demo", "examples/demo", [], { ZTRACE_SAMPLE_HZ: "1000" });

const theDemo = () => [demo];

/** Which frames are slow by the usual budget depends on the machine. */
async function setBudget(text = `${command("report", "frames", demo).p50_ns} ns`) {
  await typeIn("Frame budget", text);
  await press("Enter");
}

async function assertStatistics(...filters) {
  const expected = command("stats", demo, ...filters).zones.map((zone) => [
    zone.name,
    count(zone.count),
    ...["total", "self", "min", "p50", "p99", "max"].map((key) => duration(zone[`${key}_ns`])),
  ]);
  const shown = (await rowsOf()).map((row) =>
    ["Zone", "Count", "Total", "Self", "Min", "Median", "99th", "Max"].map((key) => row[key]),
  );
  assert.ok(expected.length > 5);
  assert.deepEqual(shown, expected);
}

test("numbers read as people write them", () => {
  assert.deepEqual([999, 999.7, 1250, 999960, 90e9].map(duration), [
    "999 ns",
    "1.00 µs",
    "1.25 µs",
    "1.00 ms",
    "1.50 min",
  ]);
  assert.equal(moment(18000e9 + 7).replaceAll("\u202f", " "), "5:00:00.000 000 007");
  assert.deepEqual(
    ["20", " 20 MS ", "20000us", "50 fps", "0.02s"].map(parseBudget),
    Array(5).fill(20e6),
  );
  assert.ok(Number.isNaN(parseBudget("soon")));
});

viewing(
  "statistics equal ztrace stats, in a range too, and the range saves as a trace",
  theDemo,
  async () => {
    await openTab("Statistics");
    await assertStatistics();
    const { y } = await page.locator("#timeline").boundingBox();
    await dragMouse([260, y + 10], [1380, y + 10]);
    const { from, to } = await stateOf("range");
    const filters = ["--from", `${from}ns`, "--to", `${to}ns`];
    await assertStatistics(...filters);
    const [download] = await Promise.all([page.waitForEvent("download"), click("Save as a trace")]);
    const saved = join(folder, download.suggestedFilename());
    await download.saveAs(saved);
    const counts = (...words) =>
      command("stats", ...words)
        .zones.map((zone) => `${zone.name} ${zone.count}`)
        .sort();
    assert.deepEqual(counts(saved), counts(demo, ...filters));
  },
);

viewing(
  "a few clicks lead from the slow frames to the line that caused them",
  theDemo,
  async () => {
    await setBudget();
    await click("See why");
    assert.equal(
      (await stateOf("selection")).at[1],
      command("report", "frames", demo).worst[0].frame,
    );
    // On a busy machine any frame may be the worst, so go on with one that the demo makes slow.
    const bar = page.locator("#frame-bar");
    await bar.click({ position: { x: ((await bar.boundingBox()).width * 160.5) / 300, y: 50 } });
    await settle(page);
    const clicked = (await stateOf("selection")).at[1];
    assert.ok(Math.abs(clicked - 161) <= 1);
    if (clicked !== 161) await click(clicked < 161 ? "Next" : "Previous");
    assert.ok((await rowsOf()).some((row) => row.Zone === "sort by depth"));
    assert.ok(await page.locator("canvas.image").isVisible());
    await click(page.locator("#content td", { hasText: "sort by depth" }));
    assert.match(await page.locator(".marked").innerText(), /ZONE\("sort by depth"/);
    assert.match(await content(), /main › render[\s\S]*moves\s+\d{6}[\s\S]*× the median/);
    assert.match(
      await page.locator(".stack").innerText(),
      /sort_sprites[\s\S]*main[\s\S]*library frames/,
    );
    await click(page.locator(".stack button", { hasText: "render" }));
    assert.match(await page.locator(".marked").innerText(), /sort_sprites\(\);/);
    await click("Assembly");
    assert.ok((await page.locator(".listing code").count()) > 20);
    assert.equal(await page.locator(".marked").count(), 1);
  },
);

viewing("a zone is drawn where it is, and a click selects it", theDemo, async () => {
  await typeIn("Search zones", "draw band");
  await click("Slowest");
  const zone = await stateOf("zone");
  assert.equal(zone.duration, command("stats", demo, "--name", "draw band").zones[0].max_ns);
  await press("Escape");
  const [x, y] = await pointOf(zone);
  assert.notEqual(await pixelAt(x, y), "255,255,255");
  await page.mouse.move(x, y);
  assert.match(
    await page.locator("#tooltip").innerText(),
    new RegExp(`draw band\\s+${duration(zone.duration)}`),
  );
  await page.mouse.click(x, y);
  await settle(page);
  assert.equal((await stateOf("zone")).start, zone.start);
  assert.deepEqual((await rowsOf()).map((row) => row.Children).sort(), [
    "draw sparks",
    "fade trails",
  ]);
  await click("wait for workers on main");
  assert.equal((await stateOf("zone")).name, "wait for workers");
});

viewing("next and previous visit every match in order", theDemo, async () => {
  await typeIn("Search zones", " LAUNCH ");
  const starts = [];
  for (const key of ["Enter", "Enter", "Enter", "Shift+Enter"]) {
    await press(key);
    starts.push((await stateOf("zone")).start);
  }
  assert.ok(starts[0] < starts[1] && starts[1] < starts[2]);
  assert.equal(starts[3], starts[1]);
  assert.equal(
    command("stats", demo, "--name", "launch*", "--to", `${starts[2] + 1}ns`).zones[0].count,
    3,
  );
});

viewing("wheel, drag and keys move the view, and reload and back keep it", theDemo, async () => {
  await setBudget();
  const timeUnder = () => inPage(page, ({ timeAt }) => timeAt(900));
  const [whole, pointed] = [await stateOf("view"), await timeUnder()];
  await page.mouse.move(900, 300);
  await page.mouse.wheel(0, -400);
  await until(page, ({ state }, from) => state.view.from !== from, whole.from);
  const zoomed = await stateOf("view");
  assert.ok(
    lengthOf(zoomed) < lengthOf(whole) / 2 && Math.abs((await timeUnder()) - pointed) < 1000,
  );
  await dragMouse([900, 300], [700, 300]);
  assert.ok((await stateOf("view")).from > zoomed.from);
  await press("w");
  assert.ok(lengthOf(await stateOf("view")) < lengthOf(zoomed) * 0.99);
  const panned = await stateOf("view");
  await press("n");
  const frame = await stateOf("selection");
  await page.reload();
  await settle(page);
  assert.deepEqual(await stateOf("selection"), frame);
  await page.goBack();
  await until(page, ({ state }) => !state.selection);
  assert.equal((await stateOf("view")).from, Math.round(panned.from));
});

viewing("frames, flame graph, locks, memory and samples equal the reports", theDemo, async () => {
  await setBudget();
  await openTab("Frames");
  const frames = command("report", "frames", demo);
  assert.match(
    await content(),
    new RegExp(`Frames\\s+300\\s+Median\\s+${duration(frames.p50_ns)}`),
  );
  assert.equal((await rowsOf())[0].Frame, String(frames.worst[0].frame));
  await setBudget("1 h");
  assert.equal(await page.locator("#next-slow").innerText(), "All within budget");

  await openTab("Flame graph");
  for (const [title, ...options] of [["Top-down"], ["Bottom-up", "--bottom-up"]]) {
    await click(title);
    const [largest] = command("tree", demo, ...options).nodes;
    await page.locator("canvas.flame").hover({ position: { x: 9, y: 28 } });
    assert.match(
      await page.locator("#tooltip").innerText(),
      new RegExp(`^${largest.name}\\s+${duration(largest.total_ns)}`),
    );
  }

  await openTab("Locks");
  const locks = command("report", "locks", demo).locks;
  assert.deepEqual(
    (await rowsOf()).map((row) => [row.Lock, row.Taken, row.Waited, row.Held]),
    locks.map((lock) => [
      lock.lock,
      count(lock.obtained),
      duration(lock.wait.total_ns),
      duration(lock.hold.total_ns),
    ]),
  );
  await click(page.locator("#content td"));
  const [, from, to] = (await stateOf("selection")).at;
  assert.equal(to - from, locks[0].wait.max_ns);

  await openTab("Memory");
  assert.equal(
    (await rowsOf())[0]["At the peak"],
    bytes(command("report", "memory", demo).pools[0].peak_bytes),
  );
  assert.match(await page.locator(".marked").innerText(), /ZTRACE_ALLOC/);

  await openTab("Samples");
  const { functions } = command("report", "samples", demo);
  const [{ Function: first }] = await rowsOf();
  assert.equal(functions.find((row) => row.function === first).self_ns, functions[0].self_ns);
  assert.match(await page.locator(".marked .meter").innerText(), /^[1-9]/);
  await click("Assembly");
  assert.match(await page.locator(".marked .meter").innerText(), /^[1-9]/);
});

const drawnNow = ({ scene: { picture }, state: { info } }) => [
  ...[...picture.levels.keys()].map(
    (key) => info.lanes.find(({ id }) => key.startsWith(`${id}.`))?.kind,
  ),
  ...info.plots.filter(({ id }) => picture.plots.get(id)?.length).map(({ name }) => name),
];

viewing("every kind of lane and curve is drawn", theDemo, async () => {
  const [most, room] = await inPage(page, ({ change, scene, maxScroll, scrollRoom }) => {
    change({ toggled: [scene.layout.rows.find((row) => row.attached).key] });
    return [maxScroll(), scrollRoom()];
  });
  const drawn = [];
  for (let top = 0; top < most + room; top += room) {
    await inPage(page, ({ change }, scroll) => change({ scroll }), Math.min(top, most));
    await settle(page);
    drawn.push(...(await inPage(page, drawnNow)));
  }
  const kinds = ["zones", "marks", "locks", "states", "samples", "leaves", "cpus"];
  for (const name of [...kinds, "sparks", "Memory: heap"]) assert.ok(drawn.includes(name), name);
});

viewing("messages filter by text and level, and lead to their place", theDemo, async () => {
  await openTab("Messages");
  await typeIn("Filter messages", "CAMERA");
  assert.equal((await rowsOf()).length, 3);
  assert.match((await rowsOf())[0].Message, /^camera cuts to the other side, \d+ sparks/);
  await click(page.locator("#content td"));
  await openTab("Selection");
  assert.match(await page.locator(".marked").innerText(), /ZTRACE_MESSAGE/);
  await openTab("Messages");
  await click("Warnings");
  await page.getByText("No such messages").waitFor();
});

viewing("rows fold and pin, the theme changes, and ? gives help", theDemo, async () => {
  const layout = () => inPage(page, ({ scene }) => scene.layout);
  const { y } = await page.locator("#timeline").boundingBox();
  const main = (await layout()).rows.find((row) => row.title === "main");
  await page.mouse.click(60, y + main.top + 36);
  assert.ok((await layout()).rows.find((row) => row.title === "main").height < main.height);
  await page.mouse.click(170, y + main.top + 36);
  assert.deepEqual(
    (await layout()).pinned.map((row) => row.title),
    ["main"],
  );
  await press("t");
  assert.equal(await pixelAt(2, y + 2), "27,30,37");
  await press("?");
  assert.ok(await page.getByText("Zoom at the pointer").isVisible());
});

test("the canvas has the screen's own pixels", async () => {
  const sharp = await newPage(browser, {
    deviceScaleFactor: 2,
    viewport: { width: 800, height: 600 },
  });
  const tool = await view(sharp, demo);
  await settle(sharp);
  assert.equal(await sharp.locator("#timeline").evaluate((canvas) => canvas.width), 1600);
  tool.kill();
});
