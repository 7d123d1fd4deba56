import { list, outcry } from "../common/connection.js";
import { h } from "../common/dom.js";
import { Table } from "../common/table.js";
import { block, blockPath } from "./actions.js";
import { openForm } from "./form.js";
import { panel } from "./panel.js";

/** @typedef {{ buyer: string, seller: string | null, reason: string | null }} Block */

/** @param {Block} block */
function unblock({ buyer }) {
  openForm({ title: `Unblock ${buyer}`, verb: "Unblock", submit: () => outcry.request("DELETE", blockPath(buyer)) });
}

export function blocksPanel() {
  const table = new Table({
    label: "Blocked buyers",
    empty: "Nobody is blocked.",
    key: (/** @type {Block} */ { buyer, seller }) => JSON.stringify([buyer, seller]),
    columns: [
      { head: "Buyer", text: ({ buyer }) => buyer },
      { head: "From", text: ({ seller }) => (seller ? `${seller}'s lots` : "all lots"), class: "muted" },
      { head: "Reason", text: ({ reason }) => reason ?? "", class: "muted" },
    ],
    actions: [{ text: "Unblock", when: ({ seller }) => !seller, run: unblock }],
  });
  return panel({
    id: "blocks",
    title: "Blocked buyers",
    tools: [h("button", { click: () => block() }, "Block a buyer")],
    content: [table.element],
    load: async () => table.draw(await list("/v1/blocks")),
  });
}
