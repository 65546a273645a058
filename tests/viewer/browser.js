// Starts servers and opens them in headless Chromium. It needs what `.ci/viewer` builds.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";

const TARGET = process.env.CARGO_TARGET_DIR ?? "target";
export const COMMAND = path.join(TARGET, "debug/stillframe");
export const COLONY = path.join(TARGET, "run.rec");
export const example = (name) => path.join(TARGET, "debug/examples", name);

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "viewer-"));
execFileSync(example("viewer_recordings"), [folder]);
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});

export const inFolder = (name) => path.join(folder, name);

/** A copy of `poison.rec`, which can grow into one of the recordings that begin like it. */
export function growing(name) {
  const file = inFolder(name);
  fs.copyFileSync(inFolder("poison.rec"), file);
  const grow = (into) =>
    fs.appendFileSync(file, fs.readFileSync(inFolder(into)).subarray(fs.statSync(file).size));
  return { file, grow };
}

export function scene(entities) {
  const file = inFolder("scene.json");
  fs.writeFileSync(file, `{"stillframe": 1, "entities": [${entities}]}`);
  return file;
}

export const open = (context, files, hash) =>
  launch(context, COMMAND, ["view", ...[files].flat()], hash);

/** The page has its server as `server`. It may load nothing from elsewhere, and throw nothing. */
export async function launch(context, program, parameters, hash = "") {
  const server = spawn(program, parameters);
  const [line] = await once(server.stdout, "data");
  const [url] = /http:\S+/.exec(line);
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  context.after(async () => {
    await page.close();
    server.kill();
    assert.deepEqual(faults, []);
  });
  await page.goto(url + hash);
  await settled(page);
  return Object.assign(page, { server });
}

export async function settled(page, hash = /./) {
  await page.waitForURL((url) => hash.test(url.hash || "#"));
  await page.locator("body[aria-busy=false]").waitFor();
}

/** Waits until an element's text matches. */
export const shows = (page, selector, text) =>
  page.locator(selector).filter({ hasText: text }).first().waitFor();

/** The inspector's row for a field. */
export const field = (title) => `#inspector tr:has([title="Next change of ${title}"])`;

export const picture = (page, id) => page.locator(id).evaluate((canvas) => canvas.toDataURL());

/** With `SCREENSHOTS` set to a folder, leaves one there for each width. No control may be cut off. */
export async function look(page, name) {
  for (const [width, height] of [
    [960, 700],
    [1920, 1080],
    [1280, 760],
  ]) {
    await page.setViewportSize({ width, height });
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    const { SCREENSHOTS } = process.env;
    if (SCREENSHOTS)
      await page.screenshot({ path: path.join(SCREENSHOTS, `${name}-${width}.png`) });
    const cut = await page.locator("button, input, select").evaluateAll((controls) =>
      controls
        .filter((element) => {
          const panel = element.closest("header, nav, main, aside, footer").getBoundingClientRect();
          return element.getBoundingClientRect().right > Math.min(panel.right, innerWidth);
        })
        .map((element) => element.id || element.title),
    );
    assert.deepEqual(cut, []);
  }
}
