// One numeric field over time. A click goes to that tick.

import { historyOf, placeOf } from "./api.js";
import { COLOURS, byId, scale, surface } from "./dom.js";

const [LEFT, MARGIN] = [64, 16];

/** @param {import("./api.js").View} view */
export function plot(view) {
  const canvas = byId("plot", HTMLCanvasElement);
  const title = byId("plot-title", HTMLElement);
  /** The places of the ticks that are shown: those at which the field exists. */
  let [first, end] = [0, 0];
  const each = () => (canvas.clientWidth - LEFT - MARGIN) / (end - first);
  let reading = false;
  canvas.addEventListener("click", (event) => {
    if (end > first) view.set({ at: first + Math.floor((event.offsetX - LEFT) / each()) });
  });

  return async function draw() {
    const field = view.plotted;
    if (!field)
      return surface(canvas).pen.fillText(
        "Choose “plot” beside a number in the inspector.",
        MARGIN,
        24,
      );
    if (reading) return;
    reading = true;
    title.textContent = `${field.title} of ${field.entity} (reading the file…)`;
    const changes = await historyOf(view, field).finally(() => (reading = false));
    if (view.plotted !== field) return draw();
    title.textContent = `${field.title} of ${field.entity}`;

    const { pen, width, height } = surface(canvas);
    const places = changes.map(({ tick }) => placeOf(view.frames, tick));
    first = places[0] ?? 0;
    end = changes.at(-1)?.number === null ? places[places.length - 1] + 1 : view.frames.length;
    const y = scale(
      changes.flatMap(({ number }) => number ?? []),
      height - MARGIN - 8,
      MARGIN,
    );
    pen.fillText(y.high, 8, MARGIN + 4);
    pen.fillText(y.low, 8, height - MARGIN - 4);
    pen.fillText(view.frames[first].tick, LEFT, height - 6);
    pen.textAlign = "right";
    pen.fillText(view.frames[end - 1].tick, width - MARGIN, height - 6);

    const starts = places.map((place) => LEFT + (place - first) * each());
    changes.forEach(({ number }, at) => {
      if (number === null) return;
      // A value holds until it changes, and there is a gap where it is missing.
      if ((changes[at - 1]?.number ?? null) === null) pen.moveTo(starts[at], y.place(number));
      pen.lineTo(starts[at], y.place(number));
      pen.lineTo(starts[at + 1] ?? width - MARGIN, y.place(number));
    });
    [pen.strokeStyle, pen.lineWidth, pen.fillStyle] = [COLOURS.changed, 1.5, COLOURS.accent];
    pen.stroke();
    pen.fillRect(LEFT + (view.at - first + 0.5) * each(), 6, 1, height - MARGIN - 10);
  };
}
