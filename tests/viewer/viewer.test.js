// Finding one's way around a file.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { COLONY, field, inFolder, look, open, scene, settled, shows } from "./browser.js";

test("keys, the timeline and play move through the ticks", async (context) => {
  const page = await open(context, COLONY, "#tick=500");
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

test("a search leads to the planted bug, and the inspector to its tick", async (context) => {
  const page = await open(context, COLONY);
  await page.locator("#where").fill("velocity[0] > 40");
  await page.keyboard.press("Enter");
  await settled(page, /tick=937&entity=\d+v\d+/);
  await shows(page, field("velocity[0]"), /50\.0.*was -?0\./);
  await page.getByTitle("Plot position[0]").click();
  await shows(page, "#plot-title", /^position\[0\] of \w+$/);
  await look(page, "colony");

  await page.locator("#tick").fill("990");
  await page.keyboard.press("Enter");
  await shows(page, "#inspector h2", "at tick 990");
  await page.getByTitle("Previous change of velocity[0]").click();
  await settled(page, /tick=937/);
  await page.getByTitle("Next change of velocity[0]").click();
  await page.getByText("has no later change").waitFor();

  await page.locator("#where").fill("velocty[0] > 40");
  await page.keyboard.press("Enter");
  await shows(page, "#findings", /has velocty.*"velocity"/);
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
  await page.locator("#map").click({ position: { x: width / 2 + 18, y: height / 2 - 6 } });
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
  const [bytes, file] = [fs.readFileSync(COLONY), inFolder("growing.rec")];
  fs.writeFileSync(file, bytes.subarray(0, 1_000_000));
  const page = await open(context, file);
  assert.doesNotMatch(await page.locator("#file").innerText(), /1000 ticks/);
  await page.locator("#follow").check();
  fs.appendFileSync(file, bytes.subarray(1_000_000));
  await shows(page, "#inspector h2", "at tick 1000");
});

test("following shows a file that has been replaced by one of the same shape", async (context) => {
  const named = (name) => scene(`{"id": "0v0", "components": {"name": "${name}", "x": 1}}`);
  const page = await open(context, named("first"), "#entity=0v0");
  await page.locator("#follow").check();
  named("second");
  await page.locator("#tree").getByText("second").waitFor();
  await page.locator("#inspector").getByText("second").waitFor();
});

test("Back returns to the entity before, and a reload keeps the plot", async (context) => {
  const page = await open(context, inFolder("poison.rec"), "#tick=5");
  await page.locator("#tree").getByTitle("0v0", { exact: true }).click();
  await page.getByTitle("Plot health.hp").click();
  await page.locator("#tree").getByTitle("2v0", { exact: true }).click();
  await shows(page, "#inspector h2", "Entity 2v0");
  await page.goBack();
  await shows(page, "#inspector h2", "Entity 0v0 at tick 5");
  await page.reload();
  await shows(page, "#plot-title", /^health.hp of 0v0$/);
});

test("clicks, the selection and the focus outlast redrawing", async (context) => {
  const page = await open(context, COLONY);
  await page.locator("#play").click();
  const row = page.locator("#tree .pick").first();
  for (const at of [1, 0, 2, 0, 3, 0]) {
    await page.locator("#tree .pick").nth(at).click({ delay: 150 });
    await shows(page, "#inspector h2", at === 0 ? "Resources" : "Entity");
  }
  await row.click();
  await shows(page, "#inspector h2", "Resources");
  const selected = () => page.evaluate(() => getSelection().toString());
  await page.locator("#inspector h3").first().selectText();
  const [text, tick] = [await selected(), await page.locator("#tick").inputValue()];
  await page.waitForFunction((tick) => document.getElementById("tick").value - tick > 5, tick);
  assert.ok(text !== "" && (await selected()) === text);
  await page.locator("#play").click();

  await page.locator("#follow").focus();
  await page.keyboard.press(" ");
  await shows(page, "#inspector h2", "at tick 1000");
  assert.ok(await page.locator("#follow").isChecked());
  assert.equal(await page.locator("#play").innerText(), "Play");
});

test("Enter works twice on a row", async (context) => {
  const page = await open(context, inFolder("poison.rec"));
  await page.getByTitle("Unfold").focus();
  for (const count of [1, 0]) {
    await page.keyboard.press("Enter");
    await settled(page);
    assert.equal(await page.locator("#tree").getByTitle("1v0", { exact: true }).count(), count);
  }
});

test("a change of parent is marked, and children are listed", async (context) => {
  const page = await open(context, inFolder("poison.rec"), "#tick=12&entity=1v0");
  await shows(page, "#parent.changed", /Child of 2v0.*was child of 0v0/);
  await shows(page, "#tree .children .row.changed.selected", "1v0");
  await page.locator("#parent").getByTitle("Go to 2v0").click();
  await shows(page, "#children", "1 child: 1v0");
});

test("the tree reveals a selection far down", async (context) => {
  const page = await open(context, inFolder("poison.rec"), "#entity=150v0");
  const box = await page.locator("#tree .row.selected", { hasText: "150v0" }).boundingBox();
  assert.ok(box.y > 0 && box.y + box.height <= 760);
});

test("ids in long lists and in keys are links, and a name may lie in a struct", async (context) => {
  const list = Array(20).fill(`{"$id": "1v0"}`);
  const components = `"list": [${list}], "trust": {"$map": [[{"$id": "2v0"}, 1]]}`;
  const file = scene(`{"id": "0v0", "components": {${components}}}, {"id": "1v0"},
    {"id": "2v0", "components": {"profile": {"motto": "Onward", "name": "Ada"}}}`);
  const page = await open(context, file, "#entity=0v0");
  assert.equal(await page.locator("#inspector").getByTitle("Go to 1v0").count(), 20);
  await page.locator("#inspector").getByTitle("Go to 2v0").click();
  await shows(page, "#tree .row.selected", "Ada");
});

test("the map goes by whole words, by those that have a position, and by all digits", async (context) => {
  const fields = `"clock": [1, 2], "purpose": [3, 4], "spot": {"x": 5, "y": 6}`;
  const first = await open(context, scene(`{"id": "0v0", "components": {${fields}}}`));
  assert.equal(await first.locator("#axis-x").inputValue(), "spot.x");
  assert.equal(await first.locator("#axis-y").inputValue(), "spot.y");

  const at = (x) => `"components": {"stillframe.transform": {"translation": [${x}, 1, 0]}}`;
  const page = await open(
    context,
    scene(`{"id": "0v0", ${at(100000.1)}}, {"id": "1v0", ${at(100000.2)}}, {"id": "2v0"}`),
  );
  await page.addInitScript(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.labels = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
      if (this.canvas.id === "map") window.labels.push(text);
      fillText.call(this, text, ...rest);
    };
  });
  await page.reload();
  await page.waitForFunction(() => window.labels.length > 0);
  assert.deepEqual(await page.evaluate(() => window.labels.slice(-4)), [
    "1",
    "1",
    "100000.1",
    "100000.2",
  ]);
});

test("a history lists its steps, and shows each against its parent", async (context) => {
  const page = await open(context, inFolder("level.undo"), "#entity=0v0");
  await shows(page, "#steps .selected", "Hurry after 0, current");
  await shows(page, `${field("speed")}.changed`, "2.0");
  assert.equal(await page.locator("#inspector tr.changed").count(), 1);
  await look(page, "history");
  await page.locator("#steps").getByTitle("Wound").click();
  await shows(page, field("health.hp"), /50.*was 100/);
});

test("the search ignores case, the form of accents and of GUIDs, and the length of a list", async (context) => {
  const list = JSON.stringify(Array.from({ length: 20 }, (_, n) => `item ${n}`));
  const guid = "abcdef00-1111-2222-3333-444444444444";
  const file = scene(`{"id": "0v0", "components": {"bag": ${list}}},
    {"id": "1v0", "components": {"name": "ΟΔΟΣΤΡΩΜΑ"}},
    {"id": "2v0", "components": {"name": "Cafe\u0301"}}, {"id": "3v0", "guid": "${guid}"}`);
  const page = await open(context, file);
  for (const [text, id] of [
    ["item 19", "0v0"],
    ["ΟΔΟΣ", "1v0"],
    ["café", "2v0"],
    [`{${guid.toUpperCase()}}`, "3v0"],
    [guid.replaceAll("-", ""), "3v0"],
  ]) {
    await page.locator("#search").fill(text);
    await settled(page);
    assert.deepEqual(await page.locator("#tree .id").allInnerTexts(), ["world", id]);
  }
});

test("a typed tick may have a separator, and Back returns from it", async (context) => {
  const page = await open(context, COLONY, "#tick=5");
  for (const [text, selector, result] of [
    ["soon", "#error", "is no tick"],
    ["1,000", "#inspector h2", "at tick 1000"],
  ]) {
    await page.locator("#tick").fill(text);
    await page.keyboard.press("Enter");
    await shows(page, selector, result);
  }
  await page.goBack();
  await shows(page, "#inspector h2", /at tick 5$/);
});

test("the map reads out the position under the pointer", async (context) => {
  const at = (x, y) => `"components": {"position": {"x": ${x}, "y": ${y}}}`;
  const page = await open(
    context,
    scene(`{"id": "0v0", ${at(0, 0)}}, {"id": "1v0", ${at(100, 50)}}`),
  );
  const { x, y, width } = await page.locator("#map").boundingBox();
  // The second point lies 20 pixels from the top and from the right.
  await page.mouse.move(x + width - 20, y + 20);
  await shows(page, "#map-readout", /\d/);
  const [across, up] = (await page.locator("#map-readout").innerText()).split(", ").map(Number);
  assert.ok(Math.abs(across - 100) < 0.5 && Math.abs(up - 50) < 0.5, `${across}, ${up}`);
});

test("a small window stays readable", async (context) => {
  const children = Array.from({ length: 100 }, (_, n) => `{"id": "${n + 1}v0", "parent": "0v0"}`);
  const components = `"body": {"acceleration": [{"$float": "inf"}, -0.123456789], "position": [1, 2]}`;
  const page = await open(
    context,
    scene(`{"id": "0v0", "components": {${components}}}, ${children}`),
    "#entity=0v0",
  );
  await page.setViewportSize({ width: 960, height: 700 });
  await page.locator("#where").fill("not finite");
  await page.keyboard.press("Enter");
  await shows(page, "#findings .finding", "∞");
  const box = (selector) => page.locator(selector).first().boundingBox();
  assert.ok((await box("#map")).height > 250);
  const name = await box(`${field("body.acceleration[1]")} td`);
  assert.ok(name.height < 25 && name.y < 400);
  await look(page, "small");

  const history = await open(context, inFolder("long.undo"));
  const hasLabels = await history.locator("#timeline").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, 16);
    return new Uint32Array(data.buffer).includes(0xff61c8ff);
  });
  assert.equal(hasLabels, false);
  await look(history, "long-history");
});
