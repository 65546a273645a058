// Building elements and drawing. Text from a file is only ever set as text.

export const COLOURS = { line: "#2b313d", faint: "#8b95a7", accent: "#5fb0ff", changed: "#ffc861" };

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page lacks #${id}`);
  return found;
}

/**
 * @param {string} tag
 * @param {string} classes
 * @param {(Node | string)[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/**
 * @param {string} classes
 * @param {string} title
 * @param {() => unknown} action
 * @param {(Node | string)[]} children
 */
export function button(classes, title, action, ...children) {
  const made = element("button", `plain ${classes}`, ...children);
  made.title = title;
  made.addEventListener("click", action);
  return made;
}

/**
 * Clears a canvas, and sizes it to its box.
 * @param {HTMLCanvasElement} canvas
 */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.fillStyle = COLOURS.faint;
  return { pen, width, height };
}

/**
 * Spreads numbers over the pixels from `from` to `to`.
 * @param {number[]} numbers
 * @param {number} from
 * @param {number} to
 */
export function scale(numbers, from, to) {
  const low = numbers.reduce((a, b) => Math.min(a, b), Infinity);
  const high = numbers.reduce((a, b) => Math.max(a, b), -Infinity);
  /** @param {number} n */
  const place = (n) => from + (to - from) * (high > low ? (n - low) / (high - low) : 0.5);
  return { place, low: String(+low.toPrecision(5)), high: String(+high.toPrecision(5)) };
}
