// Steering the example `live`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { COMMAND, example, field, inFolder, launch, look, settled, shows } from "./browser.js";
import { goTo, pause, press, reaches } from "./steering.js";

const GRAVITY = field("physics.gravity");

test("a person can pause, step, go back through stages, and go on", async (context) => {
  const page = await launch(context, example("live"), []);
  await reaches(page, 30);
  const last = await pause(page);
  await press(page, "Step");
  await shows(page, "#inspector h2", `at tick ${last + 1}`);
  await shows(page, "#file", `${last + 2} ticks`);

  await page.locator("#tree").getByTitle("0v0", { exact: true }).click();
  await goTo(page, 7);
  await shows(page, field("velocity[1]"), "by push");
  await page.locator("#stages").getByText("move").click();
  await shows(page, `${field("position[1]")}.changed`, "was");
  await shows(page, "#file", `${last + 2} ticks`);

  await press(page, "Resume at end");
  await reaches(page, last + 10);
  assert.equal(await page.locator("#run").count(), 0);
});

test("an edit makes a branch, and the first run can be compared and taken up again", async (context) => {
  const page = await launch(context, example("live"), []);
  await reaches(page, 60);
  const last = await pause(page);
  await goTo(page, 20);
  await page.getByTitle("Edit physics.gravity").click();
  await page.locator("#value").fill("heavy");
  await page.keyboard.press("Enter");
  await shows(page, "#error", /physics.*expected f32/);
  assert.equal(await page.locator("#run").count(), 0);
  await page.locator("#value").fill("0.5");
  await page.keyboard.press("Enter");
  await shows(page, GRAVITY, /0\.5.*was 0\.02.*by edit/);

  await press(page, "Resume from here");
  await shows(page, "#status", "Running: Branch 1, from tick 20");
  await reaches(page, 40);
  await pause(page);
  assert.equal(await page.locator("#run option").count(), 2);
  await page.locator("#against").selectOption("0");
  await press(page, "First difference");
  await shows(page, "#findings", "tick 20 world physics.gravity");
  await shows(page, GRAVITY, /0\.5\s*0\.02/);
  await goTo(page, 30);
  await page.locator("#tree").getByTitle("0v0", { exact: true }).click();
  await page.getByTitle("Plot position[1]").click();
  await shows(page, "#plot-title", /of 0v0$/);
  await look(page, "live");

  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  await download.saveAs(inFolder("report.rec"));
  const run = (...words) => execFileSync(COMMAND, words, { encoding: "utf8" });
  assert.match(
    run("why", inFolder("report.rec"), "world", "physics.gravity"),
    /tick 20 \[edit\].*0\.02 -> 0\.5/,
  );

  await page.locator("#run").selectOption("0");
  await settled(page, /run=0/);
  await shows(page, "#file", `${last + 1} ticks`);
  await press(page, "Resume at end");
  await shows(page, "#status", "Running: First run");
  await reaches(page, last + 10);
});

test("a double click makes one branch, and Back returns to the run that was left", async (context) => {
  const page = await launch(context, example("live"), []);
  await reaches(page, 30);
  const last = await pause(page);
  await goTo(page, 10);
  await page.getByTitle("Edit physics.gravity").click();
  await page.locator("#forward").click();
  await page.locator("#back").click();
  await shows(page, "#inspector h2", /at tick 10$/);
  assert.equal(await page.locator("#value").count(), 0);

  await page.locator("#tree").getByTitle("0v0", { exact: true }).click();
  await page.getByRole("button", { name: "Step", exact: true }).dblclick();
  await shows(page, "#file", /^1[23] ticks/);
  assert.equal(await page.locator("#run option").count(), 2);
  await page.goBack();
  await shows(page, "#file", `${last + 1} ticks`);
});

test("the tutorial's bug is found by its steps", async (context) => {
  const page = await launch(context, example("tutorial"), []);
  await page.locator("#where").fill("position.x < 0");
  await page.keyboard.press("Enter");
  const first = page.locator("#findings .finding").first();
  await first.filter({ hasText: /tick 162 \[hop\].*28v0/ }).click();
  await shows(page, `${field("position.x")}.changed`, "-2");
  const plotted = page.waitForResponse(/api\/series/);
  await page.getByTitle("Plot position.x").click();
  await plotted;
  await page.waitForResponse(/api\/runs/);
  await look(page, "tutorial");
  await page.keyboard.press(".");
  await shows(page, "#inspector h2", "wrap");
  await shows(page, `${field("position.x")}:not(.changed)`, "-2");
  await page.keyboard.press("ArrowLeft");
  await shows(page, "#inspector h2", "at tick 161");
});
