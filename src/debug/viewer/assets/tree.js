// The entities, as a tree or as the matches of a search. Only what is unfolded is fetched.

import { ask } from "./api.js";
import { button, byId, element } from "./dom.js";

const PAGE = 100;

/** @param {import("./api.js").View} view */
export function tree(view) {
  const search = byId("search", HTMLInputElement);
  /** How many children each unfolded entity shows. The top level has the empty id. */
  const shown = new Map([["", PAGE]]);
  search.addEventListener("input", () => view.set({}));

  /**
   * @param {string} id
   * @param {number} count 0 folds it.
   */
  function show(id, count) {
    shown.set(id, count);
    view.set({});
  }

  /** @param {import("./api.js").Row} entity */
  function row({ id, name, components, changed, hasChildren }) {
    const open = Boolean(shown.get(id));
    const twist = hasChildren
      ? button("twist", open ? "Fold" : "Unfold", () => show(id, open ? 0 : PAGE), open ? "▾" : "▸")
      : element("span", "twist");
    const summary = name ?? element("span", "faint", components.join(", "));
    const pick = button(
      "pick",
      id,
      () => view.set({ entity: id }),
      element("span", "id", id),
      summary,
    );
    return element(
      "div",
      `row ${changed ? "changed" : ""} ${id === view.entity ? "selected" : ""}`,
      twist,
      pick,
    );
  }

  /**
   * @param {string} tick
   * @param {string} parent
   * @returns {Promise<{list: HTMLElement, total: number}>}
   */
  async function level(tick, parent) {
    const limit = shown.get(parent) ?? 0;
    const { rows, more, total } = await ask("entities", {
      tick,
      parent,
      search: search.value,
      limit: `${limit}`,
    });
    const list = element("div", parent ? "children" : "");
    for (const entity of rows) {
      list.append(row(entity));
      if (entity.hasChildren && shown.get(entity.id))
        list.append((await level(tick, entity.id)).list);
    }
    if (more) list.append(button("link", "", () => show(parent, 2 * limit), "Show more"));
    if (rows.length === 0 && search.value)
      list.append(element("p", "faint children", "Nothing matches."));
    return { list, total };
  }

  /** @param {string} tick */
  return async (tick) => {
    const { list, total } = await level(tick, "");
    const name = `${total.toLocaleString("en")} entities`;
    const world = row({ id: "world", name, components: [], changed: false, hasChildren: false });
    byId("tree", HTMLElement).replaceChildren(world, list);
  };
}
