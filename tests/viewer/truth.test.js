// The panels show the run as it now is, or nothing.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import {
  COLONY,
  field,
  growing,
  inFolder,
  look,
  open,
  picture,
  scene,
  settled,
  shows,
} from "./browser.js";

const HP = field("health.hp");
const PLOT = "plotEntity=0v0&plotComponent=health&plotField=hp";

/** What a page that has seen nothing else draws. */
async function plotOf(context, file, hash) {
  const page = await open(context, file, hash);
  await page.waitForResponse((response) => response.url().includes("api/runs"));
  await shows(page, "#plot-title", /of 0v0$/);
  return picture(page, "#plot");
}

const drawsPlot = (page, expected) =>
  page.waitForFunction(
    (picture) => document.getElementById("plot")?.toDataURL() === picture,
    expected,
  );

test("a change names its system, and the stages can be stepped through", async (context) => {
  const page = await open(context, inFolder("poison.rec"), "#tick=3&entity=0v0");
  await page.getByTitle("Next change of health.hp").click();
  await shows(page, "#inspector h2", "at tick 17, after poison");
  await shows(page, "#findings", "tick 17 [poison] 0v0 health.hp: 100 → 70");
  await shows(page, HP, /70.*was 100/);
  await page.keyboard.press(",");
  await shows(page, "#inspector h2", "at tick 17, after walk");
  assert.doesNotMatch(await page.locator(HP).innerText(), /70/);
  await page.getByText("whole tick").click();
  await shows(page, HP, /70.*was 100.*by poison/);
  await look(page, "stages");
});

test("a change that a later system undoes is not skipped", async (context) => {
  const page = await open(context, inFolder("poison.rec"), "#tick=18&entity=0v0");
  for (const [way, system, values] of [
    ["Next", "poison", /65.*was 70/],
    ["Next", "heal", /70.*was 65/],
    ["Previous", "poison", /65.*was 70/],
  ]) {
    await page.getByTitle(`${way} change of health.hp`).click();
    await shows(page, "#inspector h2", `at tick 23, after ${system}`);
    await shows(page, HP, values);
  }
  await page.getByText("whole tick").click();
  await shows(page, HP, /changed and back by poison.*heal/);
});

test("why gives the tick, the system and the value before, and stays where it is", async (context) => {
  const page = await open(context, inFolder("poison.rec"), "#tick=22&entity=0v0");
  await page.getByTitle("Why is health.hp so").click();
  await shows(page, "#findings", "tick 17 [poison] 0v0 health.hp: 100 → 70");
  await shows(page, "#inspector h2", "at tick 22");
});

for (const place of ["follow=1", "tick=37", "tick=40"]) {
  test(`after a rollback every panel has the new values, from ${place}`, async (context) => {
    const [{ file, grow }, hash] = [growing(`${place}.rec`), `#${place}&entity=0v0&${PLOT}`];
    const page = await open(context, file, hash);
    await drawsPlot(page, await plotOf(context, inFolder("poison.rec"), hash));
    grow("rolled_back.rec");
    await shows(page, `${HP} .now`, /^7$/);
    await shows(page, "#inspector h2", "at tick 37");
    assert.equal(await page.locator("#tick").inputValue(), "37");
    await drawsPlot(page, await plotOf(context, inFolder("rolled_back.rec"), hash));
  });
}

test("the changes after a rollback are counted from the tick before", async (context) => {
  const page = await open(context, inFolder("rolled_back.rec"), "#tick=36");
  await shows(page, "#changes", /^3 changes$/);
  const { frames } = await page.evaluate(async () => (await fetch("api/ticks")).json());
  assert.equal(frames.find(({ tick }) => tick === "36").changes, 3);
});

test("a new run and an edited save show, with a reload or without", async (context) => {
  const { file } = growing("again.rec");
  const page = await open(context, file, `#tick=20&entity=0v0&${PLOT}`);
  fs.copyFileSync(inFolder("stronger.rec"), file);
  await shows(page, `${HP} .now`, "69");
  await drawsPlot(page, await plotOf(context, file, `#tick=20&entity=0v0&${PLOT}`));
  fs.copyFileSync(inFolder("poison.rec"), file);
  await page.reload();
  await shows(page, `${HP} .now`, "70");

  const save = (hp) => scene(`{"id": "0v0", "components": {"health": {"hp": ${hp}}}}`);
  const edited = await open(context, save(1), "#entity=0v0");
  save("oops");
  await shows(edited, "#error", "line 1");
  assert.equal(await edited.locator("#inspector").innerText(), "");
  save(22);
  await edited.reload();
  await shows(edited, `${HP} .now`, "22");
});

test("a next change is found in ticks that were written since", async (context) => {
  const { file, grow } = growing("growing.rec");
  const page = await open(context, file, "#tick=30&entity=0v0");
  await page.getByTitle("Next change of health.hp").click();
  await page.getByText("has no later change").waitFor();
  grow("longer.rec");
  await page.getByTitle("Next change of health.hp").click();
  await shows(page, "#inspector h2", "at tick 50");
});

test("a tick that cannot be read has no values, and nor has a stopped server", async (context) => {
  const [bytes, file] = [fs.readFileSync(COLONY), inFolder("damaged.rec")];
  bytes[bytes.length - 40] ^= 1;
  fs.writeFileSync(file, bytes);
  const page = await open(context, file, "#tick=5");
  const values = () => page.locator("#inspector, #tree, #changes").allInnerTexts();
  await page.keyboard.press("End");
  await shows(page, "#error", "damaged");
  assert.deepEqual(await values(), ["", "", ""]);
  await page.keyboard.press("Home");
  await shows(page, "#inspector h2", "at tick 1");

  page.server.kill();
  await shows(page, "#error", "does not answer");
  assert.deepEqual(await values(), ["", "", ""]);
});

test("a plot marks what is infinite or not a number", async (context) => {
  const page = await open(context, inFolder("poison.rec"), "#tick=31&entity=0v0");
  await page.getByTitle("Plot speed").click();
  await shows(page, "#plot-marks", "inf at 30NaN at 33");
  const hasRed = await page.locator("#plot").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).includes(0xff8080ff);
  });
  assert.ok(hasRed);
  await look(page, "marks");
  await page.getByText("NaN at 33").click();
  await settled(page, /tick=33/);
});

test("two runs open side by side at their first difference", async (context) => {
  const page = await open(context, ["poison.rec", "stronger.rec"].map(inFolder));
  await shows(page, "#inspector h2", "Entity 0v0 at tick 17, after poison");
  await shows(page, `${HP}.changed`, /70\s*69/);
  await page.locator("#only-changed").check();
  await settled(page);
  assert.deepEqual(await page.locator("#tree .id").allInnerTexts(), ["world", "0v0"]);
  await page.getByTitle("Plot health.hp").click();
  await shows(page, "#plot-title", /of 0v0$/);
  await look(page, "compared");
});

test("beside a run without stages, a stage shows no differences, and a note", async (context) => {
  const files = ["poison.rec", "plain.rec"].map(inFolder);
  const page = await open(context, files, "#tick=17&stage=0&against=1&entity=0v0");
  await shows(page, "#inspector", "plain.rec has no such stage");
  await shows(page, "#changes", "0 differences");
  assert.equal(await page.locator(":is(#tree, #inspector) .changed").count(), 0);
});

test("a file that is cut is marked, and so is a comparison with it", async (context) => {
  const bytes = fs.readFileSync(inFolder("poison.rec"));
  fs.writeFileSync(inFolder("cut.rec"), bytes.subarray(0, bytes.length - 10));
  const page = await open(context, ["poison.rec", "cut.rec"].map(inFolder));
  await shows(page, "#findings", "up to tick 39, but cut.rec is cut");
  await page.locator("#run").selectOption("1");
  await shows(page, "#file", "39 ticks, and then it is cut");
});

test("an undo tree is drawn with its branches and authors, and plotted along one", async (context) => {
  const series = (page) => page.waitForResponse(/api\/series/).then((answer) => answer.json());
  const page = await open(context, inFolder("tree.undo"), "#entity=0v0");
  const rows = page.locator("#steps .row");
  assert.deepEqual(
    await page.locator("#steps .author").allTextContents(),
    [1, 1, 2, 2].map((n) => ` author ${n}`),
  );
  assert.equal((await rows.nth(4).locator(".step-label").innerText()).trim(), "");
  const lanes = await page
    .locator("#steps circle")
    .evaluateAll((dots) => dots.map((dot) => dot.cx.baseVal.value));
  assert.deepEqual(
    lanes.map((x) => x > lanes[0]),
    [false, false, false, true, true],
  );
  const [remark, panel] = await Promise.all(
    [rows.nth(3).getByText("after 0"), page.locator("#steps")].map((part) => part.boundingBox()),
  );
  assert.ok(remark.x + remark.width <= panel.x + panel.width);

  for (const [control, expected] of [
    [page.getByTitle("Plot health.hp"), [100, 90, 80]],
    [page.getByTitle("Wound"), [100, 50, 0]],
  ]) {
    const [{ points }] = await Promise.all([series(page), control.click()]);
    assert.deepEqual(
      points.map(({ number }) => number),
      expected,
    );
  }
  await look(page, "tree");
});
