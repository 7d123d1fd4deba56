import { formatMoney } from "../../client/outcry.js";
import { list, outcry } from "../common/connection.js";
import { h, setText } from "../common/dom.js";
import { Table } from "../common/table.js";
import { count, countdown } from "../common/words.js";
import { cancel, extend } from "./actions.js";
import { openBids } from "./bids.js";
import { createLot, editLot } from "./create.js";
import { panel } from "./panel.js";

/** @import { Lot } from "../common/types.js" */
/** @import { Target } from "./actions.js" */

const MAX_ROWS = 50;

/**
 * @param {Lot} lot
 * @returns {Target}
 */
function lotTarget({ id, title }) {
  return { name: title, path: () => `/v1/auctions/${id}` };
}

/**
 * @param {Lot[]} lots
 * @returns {Target}
 */
function groupTarget(lots) {
  const options = Object.fromEntries(lots.flatMap(({ group }) => (group ? [[group, group]] : [])));
  return {
    name: "a group",
    path: ({ group }) => `/v1/groups/${group}`,
    fields: [{ name: "group", label: "Group", options }],
  };
}

export function lotsPanel() {
  /** @type {Lot[]} */
  let lots = [];
  const table = new Table({
    label: "Lots",
    empty: "No lot matches.",
    key: (/** @type {Lot} */ lot) => lot.id,
    columns: [
      { head: "Lot", text: ({ title }) => title },
      { head: "Group", text: ({ group }) => group ?? "", class: "muted" },
      { head: "Bids", text: ({ bid_count }) => String(bid_count), class: "number" },
      { head: "Price", text: ({ price, currency }) => formatMoney(price, currency), class: "number" },
      { head: "Clock", text: (lot) => countdown(lot, outcry.now()).text, class: "number" },
    ],
    actions: [
      { text: "Edit", when: (lot) => lot.bid_count === 0, run: editLot },
      { text: "Bids", when: (lot) => lot.bid_count > 0, run: openBids },
      { text: "Extend", run: (lot) => extend(lotTarget(lot)) },
      { text: "Cancel", run: (lot) => cancel(lotTarget(lot)) },
    ],
  });
  const search = h("input", { type: "search", placeholder: "Find a lot", "aria-label": "Find a lot", input: draw });
  const more = h("p", { class: "muted small" });
  const groupButtons = [
    h("button", { click: () => extend(groupTarget(lots)) }, "Extend a group"),
    h("button", { click: () => cancel(groupTarget(lots)) }, "Cancel a group"),
  ];

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = lots.filter(({ id, title, group }) => `${id} ${title} ${group ?? ""}`.toLowerCase().includes(wanted));
    table.draw(found.slice(0, MAX_ROWS));
    setText(more, found.length > MAX_ROWS ? `Search to reach ${count(found.length - MAX_ROWS, "more lot")}.` : "");
    for (const button of groupButtons) button.hidden = !lots.some(({ group }) => group);
  }

  setInterval(() => lots.length > 0 && draw(), 1000);
  return panel({
    id: "lots",
    title: "Lots",
    tools: [search, ...groupButtons, h("button", { class: "primary", click: createLot }, "New lot")],
    content: [table.element, more],
    load: async () => {
      lots = await list("/v1/auctions", { status: "scheduled,open,closing" });
      draw();
    },
  });
}
