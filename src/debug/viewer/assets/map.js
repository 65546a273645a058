// The entities in a plane. A click selects the nearest.

import { go } from "./address.js";
import { COLOURS, Canvas, frame, scale } from "./canvas.js";
import { choice } from "./controls.js";
import { select } from "./moves.js";
import { state } from "./state.js";
import { h } from "./vendor/preact.js";

const REACH = 16;

export function EntityMap() {
  const { screen } = state;
  /** @type {[string, string][]} */
  const options = screen?.axes.map(({ title }) => [title, title]) ?? [];
  const [across = "", up = ""] = screen?.chosen.map(({ title }) => title) ?? [];
  const stride = screen?.map.stride ?? 1;
  return [
    h(
      "div",
      { class: "bar" },
      h("h2", null, "Map"),
      choice("axis-x", "across", options, across, (across) => go({ across, up })),
      choice("axis-y", "up", options, up, (up) => go({ across, up })),
      h("span", { id: "map-note", class: "hint" }, stride > 1 && `1 in ${stride} shown`),
    ),
    h(Canvas, {
      id: "map",
      label: "Map of the entities",
      inputs: [screen],
      paint: (surface) => (screen ? paint(surface, screen) : undefined),
    }),
  ];
}

/**
 * @param {import("./canvas.js").Surface} surface
 * @param {import("./reading.js").Screen} screen
 * @returns {import("./canvas.js").Pick | void}
 */
function paint(surface, { map: { points, others }, entity }) {
  const { pen } = surface;
  const all = others.concat(points);
  if (all.length === 0) return pen.fillText("No entity has these two fields.", 16, 24);
  const [across, up] = [scale(all.map((dot) => dot[1])), scale(all.map((dot) => dot[2]))];
  const pixels = frame(surface, across.labels, up.labels);
  const dots = all.map(([id, x, y], at) => ({
    id,
    x: pixels.x(across.share(x)),
    y: pixels.y(up.share(y)),
    isOther: at < others.length,
  }));

  // The other run lies beneath, and shows only where it differs.
  const size = points.length > 5000 ? 2 : points.length > 200 ? 3 : 6;
  const ours = others.length > 0 ? COLOURS.accent : `${COLOURS.accent}b0`;
  for (const [at, { x, y, isOther }] of dots.entries()) {
    if (at === 0 || at === others.length) pen.fillStyle = isOther ? COLOURS.other : ours;
    pen.fillRect(Math.round(x - size / 2), Math.round(y - size / 2), size, size);
  }
  for (const { x, y, isOther } of dots.filter(({ id }) => id === entity.id)) {
    [pen.strokeStyle, pen.lineWidth] = [isOther ? COLOURS.other : COLOURS.changed, 2];
    pen.beginPath();
    pen.arc(x, y, 7, 0, 2 * Math.PI);
    pen.stroke();
  }
  return (x, y) => {
    /** @param {{x: number, y: number}} dot */
    const distance = (dot) => Math.hypot(dot.x - x, dot.y - y);
    const nearest = dots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    if (distance(nearest) < REACH) select(nearest.id);
  };
}
