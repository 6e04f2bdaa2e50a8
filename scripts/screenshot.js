// Takes the picture of the viewer for the README: node screenshot.js OUT.png [TRACE]
// Without a trace it records the demo, which needs an idle machine to look typical.

import { inPage, launch, newPage, record, settle, view } from "../tests/support/viewer.js";

const [path, given] = process.argv.slice(2);
const trace = given ?? (await record("demo", "examples/demo", [], { ZTRACE_SAMPLE_HZ: "1000" }));
const browser = await launch();
const viewport = { width: 1360, height: 952 };
const page = await newPage(browser, { viewport, deviceScaleFactor: 1.5 });
await view(page, trace);
await settle(page);
await page.locator("#content td", { hasText: "sort by depth" }).click();
await settle(page);
await inPage(page, ({ change, state: { zone } }) =>
  change({
    view: { from: zone.start - zone.duration * 0.25, to: zone.start + zone.duration * 1.35 },
  }),
);
await page.mouse.move(0, 0);
await settle(page);
await page.screenshot({ path });
await browser.close();
process.exit();
