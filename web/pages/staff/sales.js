import { list, outcry } from "../common/connection.js";
import { h } from "../common/dom.js";
import { Table } from "../common/table.js";
import { cancel } from "./actions.js";
import { createDrop } from "./create.js";
import { panel } from "./panel.js";

/** @import { Sale } from "../common/types.js" */

/** @typedef {Sale & { equation: { available: number, held: number, confirmed: number, balanced: boolean } }} Row */

export function salesPanel() {
  const table = new Table({
    label: "Drops",
    empty: "No drop is on.",
    key: (/** @type {Row} */ sale) => sale.id,
    columns: [
      { head: "Drop", text: ({ title }) => title },
      { head: "Left", text: ({ equation }) => String(equation.available), class: "number" },
      { head: "Held", text: ({ equation }) => String(equation.held), class: "number" },
      { head: "Sold", text: ({ equation }) => String(equation.confirmed), class: "number" },
      { head: "Stock", text: ({ equation }) => (equation.balanced ? "Balances" : "Does not balance"), class: "muted" },
    ],
    actions: [{ text: "Cancel", run: ({ id, title }) => cancel({ name: title, path: () => `/v1/sales/${id}` }) }],
  });
  /** @param {Sale} sale */
  const withEquation = async (sale) => ({
    ...sale,
    equation: await outcry.request("GET", `/v1/sales/${sale.id}/stock`),
  });
  return panel({
    id: "sales",
    title: "Drops",
    tools: [h("button", { click: createDrop }, "New drop")],
    content: [table.element],
    load: async () => {
      const sales = await list("/v1/sales", { status: "scheduled,open", limit: "20" });
      table.draw(await Promise.all(sales.map(withEquation)));
    },
  });
}
