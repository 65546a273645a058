// The values of the selection, with what changed at this tick.

import { ask, historyOf, placeOf } from "./api.js";
import { button, byId, element } from "./dom.js";

/** @param {import("./api.js").View} view */
export function inspector(view) {
  /** @param {string} entity */
  const link = (entity) => button("link", `Go to ${entity}`, () => view.set({ entity }), entity);

  /**
   * @param {import("./api.js").Axis & {entity: string}} field
   * @param {boolean} forward
   */
  async function jump(field, forward) {
    const places = (await historyOf(view, field)).map(({ tick }) => placeOf(view.frames, tick));
    const at = forward ? places.find((it) => it > view.at) : places.findLast((it) => it < view.at);
    if (at === undefined)
      throw new Error(`${field.title} has no ${forward ? "later" : "earlier"} change`);
    byId("follow", HTMLInputElement).checked = false;
    await view.set({ at });
  }

  /**
   * @param {string} component
   * @param {import("./api.js").Field} field
   */
  function row(component, { path, title, text, before, numeric, link: target }) {
    const field = { entity: view.entity, component, field: path, title };
    const value = element(
      "td",
      "",
      element("span", "now", target ? link(target) : (text ?? "(none)")),
    );
    if (text !== before) value.append(element("div", "faint", `was ${before ?? "missing"}`));
    const actions = element(
      "td",
      "",
      numeric ? button("", `Plot ${title}`, () => view.set({ plotted: field }), "plot") : "",
      button("", `Previous change of ${title}`, () => view.attempt(jump(field, false)), "◂"),
      button("", `Next change of ${title}`, () => view.attempt(jump(field, true)), "▸"),
    );
    return element(
      "tr",
      text === before ? "" : "changed",
      element("td", "", path || "value"),
      value,
      actions,
    );
  }

  /** @param {string} tick */
  return async (tick) => {
    const { entity } = view;
    const { alive, guid, parent, components } = await ask("entity", { tick, entity });
    const parts = [element("h2", "", entity === "world" ? "Resources" : `Entity ${entity}`)];
    if (!alive) parts.push(element("p", "faint", "Not alive at this tick."));
    if (guid) parts.push(element("p", "faint id", guid));
    if (parent) parts.push(element("p", "faint", "Child of", link(parent)));
    for (const { name, fields } of components) {
      const table = element("table", "");
      fields.forEach((field) => table.append(row(name, field)));
      parts.push(element("h3", "", name), table);
    }
    byId("inspector", HTMLElement).replaceChildren(...parts);
  };
}
