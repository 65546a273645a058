// The panel that shows what each system of a live run costs over the latest ticks: its time, and
// the bytes that it copies. The server measures by simulating those ticks again.

import { go } from "./address.js";
import { askAsOf, messageOf } from "./api.js";
import { COLOURS, Canvas, colourOf } from "./canvas.js";
import { checkbox } from "./controls.js";
import { show, state, until } from "./state.js";
import { staleFrom } from "./ticks.js";
import { duration, size } from "./values.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./api.js").TickCosts} TickCosts */
/** @typedef {import("./api.js").SystemCost} SystemCost */

/**
 * The measured ticks of one run.
 * @typedef {object} Costs
 * @property {string} run
 * @property {number} revision The run's revision when they were measured.
 * @property {TickCosts[]} rows In ascending order.
 * @property {bigint} start The first tick that has been read.
 * @property {bigint} end The first tick after those.
 * @property {string} fault The server's error, if it has refused the question.
 */

/** How many ticks are shown. The tick in view is among them. */
const SPAN = 200n;
/** How long to wait, if nothing redraws the page, before looking for more to fetch. */
const RETRY_MS = 1000;
/** The pixels left free around each chart. */
const MARGIN = 12;

export function Costs() {
  const { outline, place, screen } = state;
  if (!outline?.program?.steerable) return null;
  const costs = currentCosts();
  const toggle = (/** @type {boolean} */ isShown) => go({ costs: isShown ? "1" : "" });
  const bar = h(
    "div",
    { class: "bar" },
    checkbox("show-costs", "Costs of the systems", Boolean(place.costs), toggle),
    h("span", { class: "bad" }, costs?.fault),
  );
  if (!costs) return bar;
  const tick = screen?.question.tick;
  const names = [...new Set(costs.rows.flatMap(({ systems }) => systems.map(({ name }) => name)))];
  return [
    bar,
    h(
      "section",
      { id: "costs" },
      h(Canvas, {
        id: "cost-chart",
        label: "The time and the copied bytes of each system, at each tick",
        inputs: [costs.rows, tick],
        paint: (surface) => paint(surface, costs.rows, names, tick),
      }),
      table(
        costs.rows.findLast((row) => BigInt(row.tick) <= BigInt(tick ?? 0)),
        names,
      ),
    ),
  ];
}

/**
 * The legend, with each system's costs at one tick.
 * @param {TickCosts | undefined} row
 * @param {string[]} names
 */
function table(row, names) {
  /** @type {(title: import("preact").ComponentChild, seconds: number, bytes: number) => import("preact").ComponentChild} */
  const line = (title, seconds, bytes) =>
    h(
      "tr",
      null,
      h("td", null, title),
      h("td", null, duration(seconds)),
      h("td", null, size(bytes)),
    );
  const lines = row?.systems.map(({ name, seconds, bytes }) =>
    line(h("span", { style: { color: colourOf(names.indexOf(name)) } }, name), seconds, bytes),
  );
  const total =
    row &&
    line(
      `tick ${row.tick}`,
      row.seconds,
      sum(row, ({ bytes }) => bytes),
    );
  return h("div", { class: "scroll" }, h("table", null, h("tbody", null, total, lines)));
}

/**
 * @param {TickCosts} row
 * @param {(cost: SystemCost) => number} amount
 */
const sum = (row, amount) => row.systems.reduce((total, cost) => total + amount(cost), 0);

/**
 * Draws two charts of stacked bars, one above the other.
 * @param {import("./canvas.js").Surface} surface
 * @param {TickCosts[]} rows
 * @param {string[]} names
 * @param {string | undefined} now The tick in view, at which a cursor is drawn.
 * @returns {import("./canvas.js").Pick | void}
 */
function paint({ pen, width, height }, rows, names, now) {
  if (rows.length === 0) return pen.fillText("Measuring…", 16, 24);
  const barWidth = (width - 2 * MARGIN) / rows.length;
  /** @type {[string, (cost: SystemCost) => number, (amount: number) => string][]} */
  const charts = [
    ["time", ({ seconds }) => seconds, duration],
    ["copied", ({ bytes }) => bytes, size],
  ];
  charts.forEach(([title, amount, format], chart) => {
    const most = Math.max(...rows.map((row) => sum(row, amount)));
    const tall = height / 2 - 20;
    rows.forEach(({ systems }, index) => {
      let bottom = ((chart + 1) * height) / 2 - 4;
      for (const cost of systems) {
        const part = most > 0 ? (amount(cost) / most) * tall : 0;
        bottom -= part;
        pen.fillStyle = colourOf(names.indexOf(cost.name));
        pen.fillRect(MARGIN + index * barWidth, bottom, Math.ceil(barWidth), part);
      }
    });
    pen.fillStyle = COLOURS.faint;
    const span = chart === 0 ? `, ticks ${rows[0].tick} to ${rows.at(-1)?.tick}` : "";
    pen.fillText(`${title}, up to ${format(most)}${span}`, MARGIN, (chart * height) / 2 + 12);
  });
  const cursor = rows.findIndex(({ tick }) => tick === now);
  pen.fillStyle = COLOURS.text;
  if (cursor >= 0) pen.fillRect(MARGIN + (cursor + 0.5) * barWidth, 16, 1, height - 20);
  return (x) => {
    const row = rows[Math.floor((x - MARGIN) / barWidth)];
    if (row) go({ tick: row.tick, stage: "", follow: "" });
  };
}

/**
 * The costs of the run in view, without those of ticks that have since been rewritten.
 * @returns {?Costs} Null while the panel is closed.
 */
function currentCosts() {
  const { outline, place, costs } = state;
  if (!outline?.program?.steerable || !place.costs) return null;
  const { id, revision } = outline.run;
  if (costs?.run !== id) return { run: id, revision, rows: [], start: 0n, end: 0n, fault: "" };
  const stale = staleFrom(outline.run, costs.revision);
  if (stale === null) return costs;
  const rows = costs.rows.filter(({ tick }) => BigInt(tick) < stale);
  return { ...costs, revision, rows, end: stale < costs.end ? stale : costs.end, fault: "" };
}

/** Runs for ever. While the panel is open, it measures the ticks up to the one in view. */
export async function keepReadingCosts() {
  for (;;) {
    const costs = currentCosts();
    // Keep up with the revisions, since the server remembers only the latest rewrites.
    if (costs) state.costs = costs;
    const tick = state.screen?.question.tick;
    const longer = costs && !costs.fault && tick && (await extended(costs, BigInt(tick)));
    if (longer) show({ costs: longer });
    else await until("draw", RETRY_MS);
  }
}

/**
 * Fetches the next ticks that are missing up to `tick`, and returns a copy of `costs` with them.
 * @param {Costs} costs
 * @param {bigint} tick
 * @returns {Promise<?Costs>} Null if none are missing, or no answer counts.
 */
async function extended(costs, tick) {
  const first = tick < SPAN ? 0n : tick - SPAN + 1n;
  const isBehind = tick < costs.start;
  const from = isBehind || costs.end < first ? first : costs.end;
  if (from > tick) return null;
  try {
    const range = { run: costs.run, from: `${from}`, to: `${tick}` };
    const answer = await askAsOf("costs", range, [costs.revision]);
    if (!answer?.until) return null;
    // A quick program leaves gaps, and then the earlier rows stay so that the chart is not empty.
    const rows = [...(isBehind ? [] : costs.rows), ...answer.rows].slice(-Number(SPAN));
    // The rows are without a gap from `start` on, and the slice has dropped those before `first`.
    const unbrokenFrom = from === costs.end ? costs.start : from;
    const start = unbrokenFrom > first ? unbrokenFrom : first;
    return { ...costs, rows, start, end: BigInt(answer.until) + 1n };
  } catch (error) {
    return { ...costs, fault: messageOf(error) };
  }
}
