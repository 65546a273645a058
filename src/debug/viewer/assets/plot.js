// The plot panel: one numeric field over time, for each run in view. A click goes to that tick.
// A point has a mark in place of a number if its value is not finite or its tick is unreadable.

import { go, visit } from "./address.js";
import { COLOURS, Canvas, frame, scale } from "./canvas.js";
import { button } from "./controls.js";
import { goToIndex } from "./moves.js";
import { plotted } from "./series.js";
import { state } from "./state.js";
import { branchInView } from "./steps.js";
import { indexOfTick, tickAt } from "./ticks.js";
import { h } from "./vendor/preact.js";

/** How many marks fit in the heading. */
const MAX_MARKS_NAMED = 3;

export function Plot() {
  const all = plotted();
  const tick = state.screen?.question.tick;
  return [
    h("div", { class: "bar" }, h("h2", null, "Plot"), all.length > 0 ? heading(all) : invitation()),
    all.length > 0 &&
      h(Canvas, {
        id: "plot",
        label: "Plot of a field over time",
        inputs: [tick, ...all.flatMap(({ series, run }) => [series.points, series.end, run.count])],
        paint: (surface) => paint(surface, all, tick),
      }),
  ];
}

const invitation = () =>
  h("span", { class: "faint" }, "Choose “plot” beside a number in the inspector.");

/**
 * The field's name, links to its first marks or else an error, and the button that closes the plot.
 * @param {ReturnType<typeof plotted>} all
 */
function heading(all) {
  const { of, points } = all[0].series;
  const name = of.component + (of.field === "" || of.field.startsWith("[") ? "" : ".") + of.field;
  const fault = all.find(({ series }) => series.fault)?.series.fault;
  const isBehind = !fault && !state.place.follow && all.some(({ isComplete }) => !isComplete);
  const marks = points.filter(({ mark }, at) => mark !== null && mark !== points[at - 1]?.mark);
  /** @param {import("./api.js").Point} point */
  const named = ({ tick, mark, cause }) =>
    button(
      "plain bad",
      cause ?? "Go there",
      () => go({ tick, stage: "", follow: "" }),
      `${mark} at ${tick}`,
    );
  const close = () => visit({ plotEntity: "", plotComponent: "", plotField: "" });
  return [
    h("span", { id: "plot-title" }, `${name} of ${of.entity}${isBehind ? " (reading…)" : ""}`),
    h(
      "span",
      { id: "plot-marks", class: "bad" },
      fault ?? marks.slice(0, MAX_MARKS_NAMED).map(named),
    ),
    button("plain hint", "Close the plot", close, "✕"),
  ];
}

/**
 * @param {import("./canvas.js").Surface} surface
 * @param {ReturnType<typeof plotted>} all
 * @param {string | undefined} now The tick in view, at which a cursor is drawn.
 * @returns {import("./canvas.js").Pick | void}
 */
function paint(surface, all, now) {
  const { pen } = surface;
  const lines = all.map(stretches);
  const every = lines.flat();
  if (every.length === 0) return;
  const first = every.reduce((low, { from }) => (from < low ? from : low), every[0].from);
  const end = every.reduce((high, { to }) => (to > high ? to : high), first + 1n);
  const up = scale(every.flatMap(({ number }) => number ?? []));
  const pixels = frame(surface, [`${first}`, `${end - 1n}`], up.labels);
  /** @param {bigint} tick */
  const x = (tick) => pixels.x(Number(tick - first) / Number(end - first));

  // Draw the run in view last, so that it lies on top.
  for (const [at, line] of [...lines.entries()].toReversed()) {
    pen.beginPath();
    line.forEach(({ from, to, number }, index) => {
      if (number === null) return;
      const y = pixels.y(up.share(number));
      const before = line[index - 1];
      // Lift the pen over a gap.
      if (before?.to !== from || before.number === null) pen.moveTo(x(from), y);
      pen.lineTo(x(from), y);
      pen.lineTo(x(to), y);
    });
    pen.strokeStyle = at === 0 ? COLOURS.changed : COLOURS.other;
    pen.lineWidth = 1.5;
    pen.stroke();
  }
  // Draw each mark as a band of full height, with a bar across it: at the top for infinity, at the
  // bottom for minus infinity, and otherwise in the middle.
  for (const { from, to, mark } of every.filter(({ mark }) => mark !== null)) {
    const width = Math.max(2, x(to) - x(from));
    pen.fillStyle = `${COLOURS.bad}30`;
    pen.fillRect(x(from), pixels.y(1), width, pixels.y(0) - pixels.y(1));
    pen.fillStyle = COLOURS.bad;
    pen.fillRect(x(from), pixels.y(mark === "inf" ? 1 : mark === "-inf" ? 0 : 0.5) - 2, width, 4);
  }
  if (now !== undefined && first <= BigInt(now) && BigInt(now) < end) {
    pen.fillStyle = COLOURS.accent;
    const middle = (x(BigInt(now)) + x(BigInt(now) + 1n)) / 2;
    pen.fillRect(middle, pixels.y(1) - 8, 1, pixels.y(0) - pixels.y(1) + 16);
  }
  return (clicked) => {
    const share = Math.max(0, (clicked - pixels.x(0)) / (pixels.x(1) - pixels.x(0)));
    const tick = first + BigInt(Math.floor(share * Number(end - first)));
    const onBranch = branchInView()?.findLast((step) => BigInt(step) <= tick);
    goToIndex(indexOfTick(all[0].run, onBranch ?? `${tick}`));
  };
}

/**
 * Turns the points of a series into ranges of ticks that each have one value. `to` is exclusive.
 * There is a gap where the field is missing.
 * @param {ReturnType<typeof plotted>[number]} line
 */
function stretches({ series: { of, points, end }, run, isComplete }) {
  const last = isComplete && run.count > 0 ? BigInt(of.to || tickAt(run, Infinity)) + 1n : end;
  const all = points.map(({ tick, number, mark }, at) => {
    const to = at + 1 < points.length ? BigInt(points[at + 1].tick) : last;
    return { from: BigInt(tick), to, number, mark };
  });
  return all.filter(({ from, number, mark }) => from < last && (number !== null || mark !== null));
}
