// The map panel, which draws the entities as points in a plane. A click selects the nearest one.

import { go } from "./address.js";
import { COLOURS, Canvas, frame, scale } from "./canvas.js";
import { choice } from "./controls.js";
import { select } from "./moves.js";
import { show, state } from "./state.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./api.js").Dot} Dot */

/** A click selects a point only within this many pixels, so that a stray click does nothing. */
const REACH = 16;

/**
 * Describes the position under a point of the canvas, as it was last painted.
 * @type {?(x: number, y: number) => string}
 */
let describe = null;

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
      hover: (point) => show({ readout: (point && describe?.(...point)) ?? "" }),
      paint: (surface) => (screen ? paint(surface, screen) : undefined),
    }),
    h("div", { class: "anchor" }, h("output", { id: "map-readout" }, screen && state.readout)),
  ];
}

/**
 * @param {import("./canvas.js").Surface} surface
 * @param {import("./reading.js").Screen} screen
 * @returns {import("./canvas.js").Pick | void}
 */
function paint(surface, { map: { points, others }, entity }) {
  const { pen, width, height } = surface;
  describe = null;
  if (width * height === 0) return;
  const all = others.concat(points);
  if (all.length === 0) return pen.fillText("No entity has these two fields.", 16, 24);
  const across = scale(all.map((dot) => dot[1]));
  const up = scale(all.map((dot) => dot[2]));
  const pixels = frame(surface, across.labels, up.labels);
  /** @param {Dot} dot */
  const x = (dot) => pixels.x(across.share(dot[1]));
  /** @param {Dot} dot */
  const y = (dot) => pixels.y(up.share(dot[2]));
  describe = (pointerX, pointerY) => {
    const acrossShare = (pointerX - pixels.x(0)) / (pixels.x(1) - pixels.x(0));
    const upShare = (pointerY - pixels.y(0)) / (pixels.y(1) - pixels.y(0));
    return `${across.text(acrossShare)}, ${up.text(upShare)}`;
  };

  // The other run is drawn first, so its points are hidden except where the runs differ.
  const size = points.length > 5000 ? 2 : points.length > 200 ? 3 : 6;
  const dots = new Dots(surface, size);
  dots.colour(COLOURS.other);
  others.forEach((dot) => dots.add(x(dot), y(dot)));
  dots.colour(COLOURS.accent);
  points.forEach((dot) => dots.add(x(dot), y(dot)));
  dots.draw();

  // Draw a ring around the selected entity in each run.
  [others, points].forEach((run, at) => {
    const dot = run.find((dot) => dot[0] === entity.id);
    if (!dot) return;
    pen.strokeStyle = at === 0 ? COLOURS.other : COLOURS.changed;
    pen.lineWidth = 2;
    pen.beginPath();
    pen.arc(x(dot), y(dot), 7, 0, 2 * Math.PI);
    pen.stroke();
  });
  return (clickedX, clickedY) => {
    /** @param {Dot} dot */
    const distance = (dot) => Math.hypot(x(dot) - clickedX, y(dot) - clickedY);
    const nearest = all.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    if (distance(nearest) < REACH) select(nearest[0]);
  };
}

/**
 * Draws square dots by writing to a pixel buffer. One call to the canvas for each dot would take
 * longer than fetching the dots does.
 */
class Dots {
  /**
   * @param {import("./canvas.js").Surface} surface
   * @param {number} size The side of a dot, in CSS pixels.
   */
  constructor({ pen }, size) {
    this.pen = pen;
    this.image = pen.getImageData(0, 0, pen.canvas.width, pen.canvas.height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.ratio = devicePixelRatio;
    this.side = Math.round(size * this.ratio);
    this.width = pen.canvas.width;
    this.ink = 0;
  }

  /** @param {string} colour The colour of the next dots, as `#rrggbb`. */
  colour(colour) {
    const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    // Going through bytes gives the pixel in this machine's byte order.
    [this.ink] = new Uint32Array(Uint8Array.of(...bytes, 255).buffer);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  add(x, y) {
    const { pixels, side, ink, ratio, width } = this;
    const left = Math.round(x * ratio - side / 2);
    const top = Math.round(y * ratio - side / 2);
    for (let row = top; row < top + side; row++)
      for (let column = left; column < left + side; column++) pixels[row * width + column] = ink;
  }

  draw() {
    this.pen.putImageData(this.image, 0, 0);
  }
}
