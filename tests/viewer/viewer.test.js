// Drives the viewer in headless Chromium. It needs the command and the recording that `.ci/viewer` makes.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const TARGET = process.env.CARGO_TARGET_DIR ?? "target";
const RECORDING = path.join(TARGET, "run.rec");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "viewer-"));
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--no-sandbox", "--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});

async function open(context, file, hash = "") {
  const server = spawn(path.join(TARGET, "debug/stillframe"), ["view", file, "--json"]);
  const [line] = await once(server.stdout, "data");
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  context.after(async () => {
    await page.close();
    server.kill();
    assert.deepEqual(errors, []);
  });
  await page.goto(JSON.parse(line).url + hash);
  await settled(page);
  return page;
}

async function settled(page, hash = /./) {
  await page.waitForURL((url) => hash.test(url.hash));
  await page.locator("body[aria-busy=false]").waitFor();
}

function scene(entities) {
  const file = path.join(folder, "scene.json");
  fs.writeFileSync(file, `{"stillframe": 1, "entities": [${entities}]}`);
  return file;
}

test("keys, the timeline and play move through the ticks", async (context) => {
  const page = await open(context, RECORDING, "#tick=500");
  for (const [key, tick] of [
    ["ArrowRight", 501],
    ["Shift+ArrowLeft", 491],
    ["End", 1000],
    ["Home", 1],
  ]) {
    await page.keyboard.press(key);
    await settled(page, new RegExp(`tick=${tick}&`));
    assert.match(
      await page.locator("#inspector tr").first().innerText(),
      new RegExp(`^tick\\s+${tick}\\b`),
    );
  }
  await page.locator("#timeline").click();
  await settled(page, /tick=50[01]&/);
  await page.keyboard.press(" ");
  await page.waitForURL(/tick=5[1-9]/);
  assert.equal(await page.locator("#play").innerText(), "Pause");
});

test("the inspector leads to the tick at which a value changed", async (context) => {
  const diff = execFileSync("sh", [
    "-c",
    `${TARGET}/debug/stillframe diff ${RECORDING} --to 937 | grep 'velocity.0.: '`,
  ]);
  const culprit = diff.toString().split(" ")[0];
  const page = await open(context, RECORDING, `#tick=990&entity=${culprit}`);
  await page.getByTitle("Previous change of velocity[0]").click();
  await settled(page, /tick=937/);
  assert.match(await page.locator("tr.changed").last().innerText(), /50\.0/);

  await page.getByTitle("Plot position[0]").click();
  await page.getByText(`position[0] of ${culprit}`, { exact: true }).waitFor();
  await settled(page);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  await page.getByTitle("Next change of velocity[0]").click();
  await page.getByText("has no later change").waitFor();
});

test("the tree unfolds and searches, and the map selects", async (context) => {
  const at = (x) => `"stillframe.transform": {"translation": [${x}, ${x}, 0]}`;
  const page = await open(
    context,
    scene(`
    {"id": "0v0", "components": {"name": "table", ${at(10)}}},
    {"id": "1v0", "parent": "0v0", "components": {"name": "cup", ${at(-10)}}},
    {"id": "2v0", "guid": "abcdef00-0000-0000-0000-000000000000", "components": {"lamp": null, ${at(-10)}}}`),
  );
  const ids = () => page.locator("#tree .id").allInnerTexts();
  assert.deepEqual(await ids(), ["world", "0v0", "2v0"]);
  await page.getByTitle("Unfold").click();
  await settled(page);
  assert.deepEqual(await ids(), ["world", "0v0", "1v0", "2v0"]);
  for (const [text, id] of [
    ["CUP", "1v0"],
    ["abcdef", "2v0"],
    ["1v", "1v0"],
    ["lamp", "2v0"],
  ]) {
    await page.locator("#search").fill(text);
    await settled(page);
    assert.deepEqual(await ids(), ["world", id]);
  }
  const { width, height } = await page.locator("#map").boundingBox();
  await page.locator("#map").click({ position: { x: width / 2 + 24, y: height / 2 - 4 } });
  await settled(page, /entity=1v0/);
});

test("text stays text, and integers keep their digits", async (context) => {
  const markup = "<img src=x onerror=alert(1)>";
  const entity = `{"id": "0v0", "components": {"name": "${markup}", "${markup}": 18446744073709551615}}`;
  const page = await open(context, scene(entity), "#entity=0v0");
  assert.equal(await page.locator("img").count(), 0);
  assert.ok((await page.locator("#tree").innerText()).includes(markup));
  assert.match(await page.locator("#inspector").innerText(), /onerror.*18446744073709551615/s);
});

test("following shows ticks as they are written", async (context) => {
  const [bytes, file] = [fs.readFileSync(RECORDING), path.join(folder, "growing.rec")];
  fs.writeFileSync(file, bytes.subarray(0, 1_000_000));
  const page = await open(context, file);
  assert.doesNotMatch(await page.locator("#file").innerText(), /1000 ticks/);
  await page.locator("#follow").check();
  fs.appendFileSync(file, bytes.subarray(1_000_000));
  await settled(page, /tick=1000/);
});

test("following shows a file that has been replaced by one of the same shape", async (context) => {
  const named = (name) => scene(`{"id": "0v0", "components": {"name": "${name}", "x": 1}}`);
  const page = await open(context, named("first"), "#entity=0v0");
  await page.locator("#follow").check();
  named("second");
  await page.locator("#tree").getByText("second").waitFor();
  await page.locator("#inspector").getByText("second").waitFor();
});
