import { h, setChildren, setText } from "./dom.js";

/**
 * @template T
 * @typedef {object} TableSpec
 * @property {string} label
 * @property {string} empty
 * @property {(item: T) => string} key
 * @property {{ head: string, text: (item: T) => string, class?: string }[]} columns
 * @property {{ text: string, when?: (item: T) => unknown, run: (item: T) => unknown }[]} [actions]
 */

/**
 * A table whose rows are updated in place, so that a refresh takes neither the focus nor a click away.
 * @template T
 */
export class Table {
  /** @type {Map<string, { element: HTMLElement, draw: (item: T) => void }>} */
  #rows = new Map();
  #body = h("tbody");
  #spec;
  #scroller;
  #empty;

  /** @param {TableSpec<T>} spec */
  constructor(spec) {
    this.#spec = spec;
    const heads = spec.columns.map((column) => h("th", { scope: "col", class: column.class }, column.head));
    if (spec.actions) heads.push(h("th", { scope: "col" }, h("span", { class: "unseen" }, "Actions")));
    const head = h("thead", {}, h("tr", {}, ...heads));
    const table = h("table", { class: spec.actions && "stacks" }, head, this.#body);
    const region = { class: "scroller", role: "group", "aria-label": spec.label, tabindex: "0", hidden: true };
    this.#scroller = h("div", region, table);
    this.#empty = h("p", { class: "empty" }, "Loading…");
    this.element = h("div", {}, this.#scroller, this.#empty);
  }

  /** @param {T[]} items */
  draw(items) {
    const before = this.#rows;
    this.#rows = new Map();
    for (const item of items) {
      const key = this.#spec.key(item);
      const row = before.get(key) ?? this.#row(item);
      row.draw(item);
      this.#rows.set(key, row);
    }
    setChildren(
      this.#body,
      Array.from(this.#rows.values(), (row) => row.element),
    );
    setText(this.#empty, this.#spec.empty);
    this.#scroller.hidden = items.length === 0;
    this.#empty.hidden = items.length > 0;
  }

  /** @param {T} item */
  #row(item) {
    const { columns, actions = [] } = this.#spec;
    const cells = columns.map((column) => h("td", { class: column.class, "data-head": column.head }));
    const buttons = actions.map(({ text, run }) => h("button", { click: () => run(item) }, text));
    const element = h("tr", {}, ...cells);
    if (actions.length > 0) element.append(h("td", { class: "row-actions" }, ...buttons));
    /** @param {T} newer */
    const draw = (newer) => {
      item = newer;
      columns.forEach(({ text }, index) => setText(cells[index], text(item)));
      actions.forEach(({ text, when = () => true }, index) => {
        buttons[index].hidden = !when(item);
        buttons[index].ariaLabel = `${text}: ${cells[0].textContent}`;
      });
    };
    return { element, draw };
  }
}
