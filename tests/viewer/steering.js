// What a person does with the controls of a live program.

import { shows } from "./browser.js";

export const tickOf = async (page) => Number(await page.locator("#tick").inputValue());
export const reaches = (page, tick) =>
  page.waitForFunction((tick) => Number(document.getElementById("tick")?.value) >= tick, tick);
export const press = (page, name) =>
  page.locator("header").getByRole("button", { name, exact: true }).click();

/** Gives the tick at which it has come to rest. */
export async function pause(page) {
  await press(page, "Pause");
  await shows(page, "#status", "Paused");
  for (let round = 0; round < 3; round++) await page.waitForResponse(/api\/runs/);
  return tickOf(page);
}

export async function goTo(page, tick) {
  await page.locator("#tick").fill(`${tick}`);
  await page.keyboard.press("Enter");
  await shows(page, "#inspector h2", new RegExp(`at tick ${tick}$`));
}

export async function find(page, condition) {
  await page.locator("#where").fill(condition);
  await page.keyboard.press("Enter");
}

/** Types a value into the editor that a button with this title opens. */
export async function edit(page, title, value) {
  await page.getByTitle(title, { exact: true }).click();
  await page.locator("#value").fill(value);
  await page.keyboard.press("Enter");
  await page.locator("#value").waitFor({ state: "detached" });
}

/** Waits until the page has polled the server this often. */
export async function polls(page, count) {
  for (let round = 0; round < count; round++) await page.waitForResponse(/api\/run\?/);
}
