// One page for a file of tests, and a user's actions on it. Each waits for what it sets off.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { inPage, launch, newPage, settle, stopPrograms, view } from "./viewer.js";

export const browser = await launch();
export const page = await newPage(browser);
after(async () => {
  stopPrograms();
  await browser.close();
});

/** A test of the page on the traces that `words` gives. Any error in its console fails it. */
export function viewing(name, words, body) {
  test(name, async () => {
    const tool = await view(page, ...(await words()));
    try {
      await settle(page);
      await body();
      await settle(page);
      assert.deepEqual(page.errors.splice(0), []);
    } finally {
      await page.goto("about:blank");
      tool.kill();
    }
  });
}

export const stateOf = (key) => inPage(page, ({ state }, name) => state[name], key);
export const content = () => page.locator("#content").innerText();
export const lengthOf = ({ from, to }) => to - from;

export async function press(key) {
  await page.keyboard.press(key);
  await settle(page);
}

export async function click(locator) {
  await (typeof locator === "string" ? page.getByText(locator, { exact: true }) : locator)
    .first()
    .click();
  await settle(page);
}

export async function typeIn(label, text) {
  await page.getByLabel(label).fill(text);
  await settle(page);
}

export const openTab = (name) => click(page.getByRole("tab", { name }));

/** The rows of one of the panel's tables, each an object by column title. */
export const rowsOf = (which = 0) =>
  page
    .locator("#content table")
    .nth(which)
    .evaluate(({ rows: [head, ...rows] }) =>
      rows.map((row) =>
        Object.fromEntries(
          [...row.cells].map((cell, at) => [head.cells[at].textContent, cell.textContent]),
        ),
      ),
    );

/** Where a zone's middle is on the screen. */
export async function pointOf(zone) {
  const { y } = await page.locator("#timeline").boundingBox();
  const [across, down] = await inPage(
    page,
    ({ xOf, zonePlace }, it) => [
      xOf(it.start + it.duration / 2),
      zonePlace(it.track, it.depth).y + 3,
    ],
    zone,
  );
  return [across, y + down];
}

export const pixelAt = (x, y) =>
  page.locator("#timeline").evaluate(
    (canvas, [across, down]) => {
      const inside = [across, down - canvas.getBoundingClientRect().top].map(
        (at) => at * devicePixelRatio,
      );
      return [
        ...canvas
          .getContext("2d")
          .getImageData(...inside, 1, 1)
          .data.slice(0, 3),
      ].join();
    },
    [x, y],
  );

export async function dragMouse(from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up();
  await settle(page);
}
