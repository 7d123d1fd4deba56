import { formatMoney } from "../../client/outcry.js";
import { list, outcry } from "../common/connection.js";
import { Table } from "../common/table.js";
import { ORDERS } from "../common/words.js";
import { REASON, openForm } from "./form.js";
import { panel } from "./panel.js";

/** @import { Order } from "../../client/outcry.js" */

/** @typedef {Order & { reason?: string }} Row */

/** @param {Row} order */
function describe({ buyer, amount, currency, auction, sale }) {
  return `${buyer} owes ${formatMoney(amount, currency)} for ${auction ?? sale}.`;
}

/**
 * @param {Row} order
 * @param {"confirmed" | "cancelled"} status
 * @param {string} verb
 */
function resolve(order, status, verb) {
  openForm({
    title: verb,
    text: describe(order),
    verb,
    fields: [REASON],
    submit: ({ reason }) => outcry.request("POST", `/v1/orders/${order.id}/resolve`, { body: { status, reason } }),
  });
}

/**
 * @param {Row} order
 * @param {string} verb
 */
function retry(order, verb) {
  const submit = () => outcry.request("POST", `/v1/orders/${order.id}/retry`);
  openForm({ title: verb, text: describe(order), verb, submit });
}

export function ordersPanel() {
  const table = new Table({
    label: "Orders",
    empty: "No order needs a person.",
    key: (/** @type {Row} */ order) => order.id,
    columns: [
      { head: "For", text: ({ auction, sale }) => auction ?? sale ?? "" },
      { head: "Buyer", text: ({ buyer }) => buyer },
      {
        head: "Status",
        text: ({ status }) => (status === "needs_reconciliation" ? "Outcome unknown" : ORDERS[status].text),
      },
      { head: "Cause", text: ({ reason }) => reason ?? "", class: "muted" },
      { head: "Amount", text: ({ amount, currency }) => formatMoney(amount, currency), class: "number" },
    ],
    actions: [
      {
        text: "Charge again",
        when: ({ status }) => status !== "needs_reconciliation",
        run: (order) => retry(order, "Charge again"),
      },
      {
        text: "Ask Stripe",
        when: ({ status }) => status === "needs_reconciliation",
        run: (order) => retry(order, "Ask Stripe now"),
      },
      { text: "Mark paid", run: (order) => resolve(order, "confirmed", "Mark paid") },
      { text: "Cancel", run: (order) => resolve(order, "cancelled", "Cancel the order") },
    ],
  });
  async function load() {
    /** @type {Record<string, string>[]} A drop's declined order has given its units back, and is over. */
    const filters = [
      { status: "needs_reconciliation" },
      { status: "awaiting_payment" },
      { status: "declined", kind: "auction" },
    ];
    const lists = await Promise.all(
      filters.map((filter) => list("/v1/orders", { ...filter, order: "desc", limit: "200" })),
    );
    table.draw(lists.flat());
  }
  return panel({ id: "orders", title: "Orders that need a person", content: [table.element], load });
}
