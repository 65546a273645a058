// The entities in a plane. A click selects the nearest.

import { ask } from "./api.js";
import { COLOURS, byId, scale, surface } from "./dom.js";

const [LEFT, MARGIN] = [64, 24];
const REACH = 16;

/** @param {import("./api.js").View} view */
export function map(view) {
  const canvas = byId("map", HTMLCanvasElement);
  const selects = ["axis-x", "axis-y"].map((id) => byId(id, HTMLSelectElement));
  /** @type {import("./api.js").Axis[]} */
  const axes = [];
  /** @type {{id: string, x: number, y: number}[]} */
  let drawn = [];

  selects.forEach((select) => select.addEventListener("change", () => view.set({})));
  selects.forEach((select) =>
    select.addEventListener("focus", () => view.attempt(findAxes(view.frames[view.at].tick))),
  );
  canvas.addEventListener("click", (event) => {
    let nearest = { id: view.entity, distance: REACH };
    for (const { id, x, y } of drawn) {
      const distance = Math.hypot(x - event.offsetX, y - event.offsetY);
      if (distance < nearest.distance) nearest = { id, distance };
    }
    view.set({ entity: nearest.id });
  });

  /** @param {string} tick */
  async function findAxes(tick) {
    const isFirst = axes.length === 0;
    for (const axis of await ask("axes", { tick })) {
      if (axes.some(({ title }) => title === axis.title)) continue;
      axes.push(axis);
      selects.forEach((select) => select.add(new Option(axis.title)));
    }
    if (!isFirst) return;
    const first = Math.max(
      0,
      axes.findIndex(({ title }) => /pos|loc/i.test(title)),
    );
    selects.forEach((select, at) => (select.selectedIndex = Math.min(first + at, axes.length - 1)));
  }

  /** @param {string} tick */
  return async (tick) => {
    if (axes.length === 0) await findAxes(tick);
    const [across, up] = selects.map((select) => axes[select.selectedIndex]);
    const { entity } = view;
    const { points, stride } = across
      ? await ask("map", {
          tick,
          entity,
          xComponent: across.component,
          xField: across.field,
          yComponent: up.component,
          yField: up.field,
        })
      : { points: [], stride: 1 };
    byId("map-note", HTMLElement).textContent = stride > 1 ? `1 in ${stride} shown` : "";

    const { pen, width, height } = surface(canvas);
    const x = scale(
      points.map((point) => point[1]),
      LEFT + 8,
      width - MARGIN,
    );
    const y = scale(
      points.map((point) => point[2]),
      height - MARGIN - 8,
      MARGIN,
    );
    drawn = points.map(([id, across, up]) => ({ id, x: x.place(across), y: y.place(up) }));
    if (drawn.length === 0) return pen.fillText("No entity has these two fields.", 16, 24);
    pen.strokeStyle = COLOURS.line;
    pen.strokeRect(LEFT, MARGIN - 8, width - LEFT - MARGIN + 8, height - 2 * MARGIN + 8);
    pen.fillText(y.high, 8, MARGIN + 4);
    pen.fillText(y.low, 8, height - MARGIN - 4);
    pen.fillText(x.low, LEFT, height - 8);
    pen.fillText(x.high, width - MARGIN + 8 - pen.measureText(x.high).width, height - 8);

    const size = drawn.length > 5000 ? 2 : drawn.length > 200 ? 3 : 6;
    pen.fillStyle = `${COLOURS.accent}b0`;
    drawn.forEach((dot) => pen.fillRect(dot.x - size / 2, dot.y - size / 2, size, size));
    const chosen = drawn.find(({ id }) => id === entity);
    if (!chosen) return;
    [pen.strokeStyle, pen.lineWidth] = [COLOURS.changed, 2];
    pen.arc(chosen.x, chosen.y, 7, 0, 2 * Math.PI);
    pen.stroke();
  };
}
