// The viewer on programs that roll back, fail or are slow. They are those of `program.rs`.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import {
  COMMAND,
  example,
  field,
  inFolder,
  launch,
  look,
  open,
  picture,
  shows,
} from "./browser.js";
import { edit, find, goTo, pause, polls, press, reaches, tickOf } from "./steering.js";

const PROGRAM = example("viewer_program");
const PLOT = "plotEntity=world&plotComponent=score&plotField=last";
const found = (page) => page.locator("#findings .finding").allInnerTexts();

test("under constant rollbacks, a plot and a Find keep no discarded value", async (context) => {
  const file = inFolder("rolling.rec");
  const writer = spawn(PROGRAM, ["record", file]);
  const ended = once(writer, "exit");
  await once(writer.stdout, "data");
  const page = await open(context, file, `#follow=1&${PLOT}`);
  while (writer.exitCode === null) {
    await find(page, "score.last > 9");
    await polls(page, 1);
  }
  await ended;
  await shows(page, "#file", "300 ticks");
  await shows(page, "#findings", "No match");
  assert.deepEqual(await found(page), []);

  await goTo(page, 300);
  const fresh = await open(context, file, `#tick=300&${PLOT}`);
  for (const each of [fresh, page]) await shows(each, "#plot-title", /of world$/);
  await find(fresh, "score.last > 9");
  await shows(fresh, "#findings", "No match");
  await polls(fresh, 2);
  assert.ok((await picture(page, "#plot")) === (await picture(fresh, "#plot")));

  await goTo(page, 20);
  await shows(page, "#stages .set", /^∥scorecount$/);
  await shows(page, "#events", /hit · 1 event\s*1v0 from shoot/);
});

test("under rollbacks, answers and errors stay, and discarded matches go", async (context) => {
  const page = await launch(context, PROGRAM, ["late"]);
  await reaches(page, 40);
  for (const [condition, text] of [
    ["score.last >", "no value is given"],
    ["score.last < 0", "No match up to tick"],
    ["anything is not finite", /tick 25 \[shoot\] 0v0 speed: NaN/],
  ]) {
    await find(page, condition);
    await shows(page, "#findings", text);
    await polls(page, 4);
    assert.equal(await page.locator("#findings").filter({ hasText: text }).count(), 1);
  }
  await shows(page, `${field("speed")} .now`, /^NaN$/);

  await page.locator("#follow").check();
  await pause(page);
  await find(page, "score.last > 9");
  await shows(page, "#findings .finding", "1000");
  page.server.stdin.write("\n");
  await shows(page, "#findings", "No match");
  assert.deepEqual(await found(page), []);
});

test("an edit survives corrections, and those that come while paused reach its branch", async (context) => {
  const page = await launch(context, PROGRAM, ["late"]);
  await reaches(page, 30);
  const last = await pause(page);
  await shows(page, `${field("score.last")} .now`, "1000");
  await edit(page, "Edit rules.shield", "77");
  await shows(page, `${field("rules.shield")} .now`, "77");
  page.server.stdin.write("\n");
  await shows(page, `${field("score.last")} .now`, new RegExp(`^${last % 10}$`));

  await press(page, "Resume from here");
  await reaches(page, last + 20);
  await edit(page, "Edit rules.path[0]", "9");
  const edited = await tickOf(page);
  await press(page, "Resume from here");
  await reaches(page, edited + 20);
  await goTo(page, edited + 10);
  let total = 0;
  for (let tick = 1; tick <= edited + 10; tick++) total += tick % 10;
  await shows(page, `${field("score.total")} .now`, new RegExp(`^${total}$`));
  await shows(page, `${field("rules.shield")} .now`, "77");
  await shows(page, `${field("rules.path[0]")} .now`, "9");
});

test("a failed tick is on the timeline, and Find, plot and why reach into it", async (context) => {
  const page = await launch(context, PROGRAM, ["fails"]);
  await shows(page, "#status", "Tick 51 has failed");
  await shows(page, "#failure", 'system "check" panicked at tick 51: the rules forbid it');
  await shows(page, "#label", "input 1");
  await shows(page, "#stages", /scorecountshoot✕ check/);
  assert.equal(await page.getByTitle("Edit score.total").count(), 0);
  await page.getByTitle("Why is score.total so").click();
  await shows(page, "#findings", "tick 51 [score] world score.total: 225 → 226");
  const plotted = page.waitForResponse(async (response) => {
    return response.url().includes("api/series") && (await response.json()).until === "51";
  });
  await page.getByTitle("Plot score.total").click();
  assert.equal((await (await plotted).json()).points.at(-1).number, 226);
  await find(page, "score.total > 225");
  await shows(page, "#findings", /the rules forbid it.*tick 51 \[score\]/);
  await look(page, "failed");

  await goTo(page, 50);
  assert.equal(await page.locator("#failure").count(), 0);
  await edit(page, "Edit rules.fails_at", "0");
  await press(page, "Resume from here");
  await reaches(page, 60);
});

test("in a branch that fails later, Find has the matches up to there, and one note", async (context) => {
  const page = await launch(context, PROGRAM, ["quiet"]);
  let printed = "";
  page.server.stderr.on("data", (text) => (printed += text));
  await reaches(page, 70);
  await pause(page);
  await goTo(page, 10);
  await edit(page, "Edit rules.fails_at", "40");
  await page.getByTitle("Plot score.last").click();
  await find(page, "score.last == 5");
  await shows(page, "#findings", /The run ends in a failure: system "check" panicked at tick 40/);
  await shows(page, "#file", "41 ticks");
  await shows(page, "#plot-title", /of world$/);
  await polls(page, 2);
  assert.deepEqual(
    (await found(page)).map((text) => /\d+/.exec(text)[0]),
    ["5", "15", "25", "35"],
  );
  // Each of the two readers runs into the failure, and then simulates that tick with its stages.
  assert.ok(printed.match(/panicked/g).length <= 4, printed);
});

test("Pause waits for no download, slow work shows progress, and each Step counts", async (context) => {
  const page = await launch(context, PROGRAM, ["slow"]);
  await goTo(page, 13);
  const downloaded = page.waitForEvent("download");
  let hasArrived = false;
  downloaded.then(() => (hasArrived = true));
  await press(page, "Download");
  // A plot and a seek make the page ask more questions at once than a browser has connections.
  await page.getByTitle("Plot score.total").click();
  await page.locator("#tick").fill("39");
  await page.keyboard.press("Enter");
  await press(page, "Pause");
  await shows(page, "#status", "Paused");
  await shows(page, "#progress", /Preparing the download… \d+ s, at tick \d+/);
  assert.equal(hasArrived, false);
  await look(page, "progress");
  await (await downloaded).saveAs(inFolder("slow.rec"));
  const diff = ["show", inFolder("slow.rec"), "world", "--json", "--tick"];
  const totals = ["12", "13"].map(
    (tick) => JSON.parse(execFileSync(COMMAND, [...diff, tick])).components.score.total,
  );
  assert.deepEqual(totals, [48, 51]);

  await page.locator("#follow").check();
  await polls(page, 3);
  const last = await tickOf(page);
  for (let step = 0; step < 5; step++) await press(page, "Step");
  await reaches(page, last + 5);
  await polls(page, 3);
  assert.equal(await tickOf(page), last + 5);
});

test("a value is edited whole, and an unregistered type shows by its Debug text", async (context) => {
  const page = await launch(context, PROGRAM, ["quiet"]);
  await reaches(page, 25);
  await pause(page);
  await goTo(page, 10);
  await edit(page, "Edit rules.shield", "None");
  await shows(page, `${field("rules.shield")} .now`, "null");
  await page.getByTitle("Edit rules.path[0]").click();
  await page.getByTitle("Widen the edit").click();
  await page.waitForFunction(() => document.getElementById("value")?.value === "[1]");
  await look(page, "editor");
  await page.locator("#value").fill("[1, 2, 3]");
  await page.keyboard.press("Enter");
  await shows(page, `${field("rules.path[2]")} .now`, "3");
  const angry =
    '{"fails_at": 0, "mood": {"Angry": {"at": {"$id": "1v0"}}}, "path": [], "shield": 1}';
  await edit(page, "Replace the whole of rules", angry);

  await page.locator(field("rules.mood.Angry.at")).getByTitle("Go to 1v0").click();
  await shows(page, "#referrers", /0v0\s*aim\.at\s*world\s*rules\.mood\.Angry\.at/);
  await page.locator("#referrers").getByTitle("Go to 0v0").click();
  await shows(page, "#inspector", /Secret · not registered\s*Secret { code: 42 }/);
  await shows(page, field("speed"), "1.0");
});

test("an id leads to its despawn, where the events have their senders", async (context) => {
  const page = await launch(context, PROGRAM, ["quiet"], "#follow=1&entity=0v0");
  await reaches(page, 45);
  await page.locator("#inspector").getByTitle("Go to 1v0").click();
  await shows(page, "#inspector h2", "Entity 1v0 at tick 20, after die");
  await shows(page, "#inspector", "Despawned here.");
  await shows(page, "#events", /1v0 from shoot.*Sound\("thud"\) from die/);
  await shows(page, "#stages .set", /^∥scorecount$/);

  await page.locator("#show-costs").check();
  const cells = (name) =>
    page.locator("#costs tr", { hasText: name }).locator("td").allInnerTexts();
  await shows(page, "#costs", "tick 20");
  assert.match((await cells("shoot"))[1], / ms$/);
  assert.match((await cells("count"))[2], /^(8|9|1\d)[.\d]* KB$/);
  assert.match((await cells("check"))[2], /^\d?\d B$/);
  await look(page, "costs");
});
