import { formatMoney } from "../../client/outcry.js";
import { list } from "../common/connection.js";
import { byId } from "../common/dom.js";
import { Table } from "../common/table.js";
import { chart } from "./chart.js";

/** @import { Line } from "../common/types.js" */

const NEWEST_LINES = 200;

/** @param {Line} line */
function remark({ voided, restated, automatic }) {
  if (voided) return " (voided)";
  return restated ? " (after a void)" : automatic ? " (auto)" : "";
}

/** The bids, as a table and a chart. */
export class History {
  /** @type {Line[]} */
  #lines = [];
  #currency = "";
  /** @type {string | undefined} */
  #alias;
  #table = new Table({
    label: "Bids, newest first",
    empty: "Nobody has bid yet.",
    key: (/** @type {Line} */ { id, version, automatic }) => `${id} ${version} ${automatic}`,
    columns: [
      {
        head: "Bidder",
        text: (line) => (line.bidder === this.#alias ? "You" : line.bidder) + remark(line),
      },
      { head: "Placed", text: ({ at }) => new Date(at).toLocaleTimeString(), class: "muted" },

      { head: "Amount", text: ({ amount }) => formatMoney(amount, this.#currency), class: "number" },
    ],
  });

  constructor() {
    byId("history").append(this.#table.element);
  }

  /**
   * Reads it all again, since voiding a bid marks older lines.
   * @param {{ id: string, currency: string }} lot
   */
  async load({ id, currency }) {
    this.#lines = await list(`/v1/auctions/${id}/bids`, { order: "desc", limit: String(NEWEST_LINES) });
    this.#currency = currency;
    this.#table.draw(this.#lines);
    byId("chart").replaceChildren(chart(this.#lines.filter((line) => !line.voided).reverse(), currency));
  }

  /** @param {string | undefined} alias The visitor's. */
  recognise(alias) {
    this.#alias = alias;
    if (this.#currency) this.#table.draw(this.#lines);
  }
}
