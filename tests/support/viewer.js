// Runs `ztrace view` and drives its page in Chromium, for the tests and the benchmark.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { chromium } from "playwright-core";

export const build = resolve(process.env.BUILD ?? "build");
export const folder = mkdtempSync(join(tmpdir(), "ztrace-viewer-"));
const env = { ...process.env, XDG_CACHE_HOME: join(folder, "cache") };
const children = [];

/** Only a fault takes this long, however busy the machine is. */
const DEADLINE_MS = 180000;

export function stopPrograms() {
  for (const child of children) child.kill();
}

process.on("exit", () => {
  stopPrograms();
  rmSync(folder, { recursive: true, force: true });
});

/** Starts a program of the build folder. It ends with this process at the latest. */
export function start(program, words, variables = {}) {
  const options = { env: { ...env, ...variables }, stdio: ["pipe", "pipe", "ignore"] };
  const child = spawn(join(build, program), words, options);
  children.push(child);
  return child;
}

/** Runs a traced program to its end, and returns its trace's path. */
export async function record(name, program, words = [], variables = {}) {
  const path = join(folder, `${name}.ztrace`);
  await once(start(program, words, { ZTRACE_FILE: path, ...variables }), "exit");
  return path;
}

/** What a command prints with --json. */
export function command(...words) {
  const options = { env, maxBuffer: 1 << 28, stdio: ["ignore", "pipe", "ignore"] };
  return JSON.parse(execFileSync(join(build, "ztrace"), [...words, "--json"], options));
}

export const launch = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });

/** A page that collects its errors in `page.errors`. */
export async function newPage(browser, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  page.errors = [];
  page.setDefaultTimeout(DEADLINE_MS);
  page.on("pageerror", (error) => page.errors.push(error.stack));
  page.on("console", (line) => line.type() === "error" && page.errors.push(line.text()));
  return page;
}

/** Starts the tool, and returns it with its address. */
export async function serve(...words) {
  const tool = start("ztrace", ["view", "--no-browser", ...words]);
  const exited = once(tool, "exit").then(([status]) => [`about:the-tool-exited-with-${status}`]);
  const [address] = await Promise.race([once(tool.stdout, "data"), exited]);
  return { tool, address: String(address).trim() };
}

/** Starts the tool, and returns it once the page has loaded. */
export async function view(page, ...words) {
  const { tool, address } = await serve(...words);
  await page.goto(address);
  return tool;
}

/** A field of /proc/PID/status. */
export const megabytes = (pid, field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`))[1]) / 1024;

/** Calls a function in the page with the exports of its state and timeline modules. */
export const inPage = (page, action, argument) =>
  page.evaluate(`(async () => {
    const files = ["./state.js", "./timeline/scene.js"];
    const modules = await Promise.all(files.map((file) => import(file)));
    return (${action})(Object.assign({}, ...modules), ${JSON.stringify(argument)});
  })()`);

/** Waits until `inPage` would find the condition true on so many frames in a row. */
export const until = (page, condition, argument, frames = 1) =>
  inPage(
    page,
    `async (modules, argument) => {
      const deadline = performance.now() + ${DEADLINE_MS};
      const condition = ${condition};
      for (let held = 0; held < ${frames}; held = condition(modules, argument) ? held + 1 : 0) {
        if (performance.now() > deadline) throw new Error("never came true: " + condition);
        await new Promise(requestAnimationFrame);
      }
    }`,
    argument,
  );

const isCalm = ({ state }) =>
  state.info.progress === 1 &&
  (state.info.settled || state.info.running) &&
  !document.querySelector('[aria-busy="true"]');

/**
 * Waits until the index is made and nothing on the page is waiting for the tool. It takes a frame
 * to lay out what has come, which may lead to a question, and another to draw it.
 */
export const settle = (page) => until(page, isCalm, null, 3);
