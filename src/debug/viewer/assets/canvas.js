// A canvas component that is repainted when its size or its inputs change, and helpers for charts.

import { Component, h } from "./vendor/preact.js";

export const COLOURS = {
  line: "#2b313d",
  text: "#dde2ea",
  faint: "#8b95a7",
  accent: "#5fb0ff",
  changed: "#ffc861",
  other: "#e58bd8",
  bad: "#ff8080",
};

/**
 * One of any number of colours that are easy to tell apart.
 * @param {number} index
 */
export const colourOf = (index) => `hsl(${(210 + index * 137.5) % 360} 70% 65%)`;

/** @typedef {{pen: CanvasRenderingContext2D, width: number, height: number}} Surface */
/** @typedef {(x: number, y: number) => unknown} Pick Handles a click at a point of the canvas. */

/**
 * @typedef {object} Props
 * @property {string} id
 * @property {string} label
 * @property {unknown[]} inputs The canvas is repainted when one of these changes, by `!==`.
 * @property {(surface: Surface) => Pick | void} paint Paints, and may return a click handler.
 * @property {(point: ?[x: number, y: number]) => unknown} [hover] Is told where the pointer is.
 * @property {boolean} [drags] Whether the click handler is also called for each move of a drag.
 */

/** @extends {Component<Props>} */
export class Canvas extends Component {
  /** @type {{current: ?HTMLCanvasElement}} */
  element = { current: null };
  /** @type {Pick | void} */
  pick = undefined;
  observer = new ResizeObserver(() => this.paint());

  componentDidMount() {
    if (this.element.current) this.observer.observe(this.element.current);
  }

  componentWillUnmount() {
    this.observer.disconnect();
  }

  /** @param {Props} old */
  componentDidUpdate({ inputs }) {
    const now = this.props.inputs;
    if (now.length !== inputs.length || now.some((input, at) => input !== inputs[at])) this.paint();
  }

  paint() {
    const canvas = this.element.current;
    const pen = canvas?.getContext("2d");
    if (!canvas || !pen) return;
    const { clientWidth: width, clientHeight: height } = canvas;
    // Setting the size also clears the canvas.
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.fillStyle = COLOURS.faint;
    this.pick = this.props.paint({ pen, width, height });
  }

  render() {
    const { id, label, drags, hover } = this.props;
    /** @param {PointerEvent} event */
    const onPointerDown = (event) => {
      if (event.buttons !== 1) return;
      this.element.current?.setPointerCapture(event.pointerId);
      this.pick?.(event.offsetX, event.offsetY);
    };
    /** @param {PointerEvent} event */
    const onPointerMove = (event) => {
      hover?.([event.offsetX, event.offsetY]);
      if (drags) onPointerDown(event);
    };
    const handlers = { onPointerDown, onPointerMove, onPointerLeave: () => hover?.(null) };
    const props = { id, "aria-label": label, ref: this.element, ...handlers };
    return h("div", { class: `frame ${id}` }, h("canvas", props));
  }
}

/**
 * A linear scale. `share` maps the least of `numbers` to 0 and the greatest to 1, and `labels` has
 * those two numbers with all their digits. `text` goes back from a share to its number, with the
 * digits that a pointer can tell apart.
 * @param {number[]} numbers
 */
export function scale(numbers) {
  const low = numbers.reduce((a, b) => Math.min(a, b), Infinity);
  const high = numbers.reduce((a, b) => Math.max(a, b), -Infinity);
  // Halve before subtracting, since the difference of two large numbers may overflow.
  const span = high / 2 - low / 2;
  /** @param {number} n */
  const share = (n) => (span > 0 ? (n / 2 - low / 2) / span : 0.5);
  /** @param {number} share */
  const text = (share) => {
    const digits = Math.ceil(Math.log10(Math.max(-low, high) / span)) + 3;
    const number = span > 0 ? (low / 2 + share * span) * 2 : low;
    return `${span > 0 ? Number(number.toPrecision(Math.min(17, Math.max(3, digits)))) : number}`;
  };
  return { share, text, labels: numbers.length > 0 ? [`${low}`, `${high}`] : ["", ""] };
}

/**
 * Draws the frame of a chart, with labels at the ends of its axes. Returns the functions that map
 * a share from 0 to 1 to a pixel coordinate inside the frame.
 * @param {Surface} surface
 * @param {string[]} across The labels of the left and the right end.
 * @param {string[]} up The labels of the bottom and the top end.
 */
export function frame({ pen, width, height }, across, up) {
  const margin = 12;
  const inset = 8;
  const left = 2 * inset + Math.max(32, ...up.map((label) => pen.measureText(label).width));
  const right = width - margin;
  const bottom = height - 2 * margin;
  pen.strokeStyle = COLOURS.line;
  pen.strokeRect(left, margin, right - left, bottom - margin);
  pen.fillText(up[0], inset, bottom - inset + 4);
  pen.fillText(up[1], inset, margin + inset + 4);
  pen.fillText(across[0], left, height - inset);
  pen.fillText(across[1], right - pen.measureText(across[1]).width, height - inset);
  return {
    /** @param {number} share */
    x: (share) => left + inset + share * (right - left - 2 * inset),
    /** @param {number} share */
    y: (share) => bottom - inset - share * (bottom - margin - 2 * inset),
  };
}
