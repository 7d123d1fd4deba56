import { formatMoney } from "../../client/outcry.js";
import { list, outcry } from "../common/connection.js";
import { closeButton, openDialog } from "../common/dialog.js";
import { h, setText } from "../common/dom.js";
import { Table } from "../common/table.js";
import { sentence } from "../common/words.js";
import { block } from "./actions.js";
import { REASON, onAction, openForm } from "./form.js";

/** @import { Line, Lot } from "../common/types.js" */

/** @typedef {Pick<Line, "id" | "bidder" | "at"> & { amount?: number, buyer?: string }} Bid A silent raise has no amount. */

/**
 * Shows who is behind each bid on a lot, to void the bid or block the buyer.
 * @param {Lot} lot
 */
export function openBids({ id, title, currency }) {
  const path = `/v1/auctions/${id}`;
  /** @param {Bid} bid */
  const voidBid = (bid) =>
    openForm({
      title: `Void the bid of ${bid.bidder}`,
      text: "The other bids are replayed without it, so the price and the leader may change.",
      verb: "Void",
      fields: [REASON],
      submit: (body) => outcry.request("POST", `${path}/bids/${bid.id}/void`, { body }),
    });
  const table = new Table({
    label: "Bids",
    empty: "No bid stands.",
    key: (/** @type {Bid} */ bid) => bid.id,
    columns: [
      { head: "Alias", text: ({ bidder }) => bidder },
      { head: "Buyer", text: ({ buyer }) => buyer ?? "" },
      { head: "Placed", text: ({ at }) => new Date(at).toLocaleTimeString(), class: "muted" },
      {
        head: "Amount",
        text: ({ amount }) => (amount ? formatMoney(amount, currency) : "secret raise"),
        class: "number",
      },
    ],
    actions: [
      { text: "Void", run: voidBid },
      { text: "Block", run: ({ buyer }) => block(buyer) },
    ],
  });
  const problem = h("p", { class: "problem", role: "alert" });

  async function load() {
    const reads = [list(`${path}/bids`, { order: "desc" }), list(`${path}/raises`), list(`${path}/bidders`)];
    const [lines, raises, bidders] = await Promise.all(reads);
    const buyers = new Map(bidders.map(({ alias, buyer }) => [alias, buyer]));
    const standing = lines.filter((line) => !line.automatic && !line.voided);
    const bids = [...standing, ...raises].sort((a, b) => b.at.localeCompare(a.at));
    table.draw(bids.map((bid) => ({ ...bid, buyer: buyers.get(bid.bidder) })));
  }
  const reload = () => load().catch((error) => setText(problem, sentence(error)));

  const closed = new AbortController();
  const dialog = openDialog(
    `Bids on ${title}`,
    table.element,
    problem,
    h("div", { class: "actions" }, closeButton("Close")),
  );
  dialog.classList.add("wide");
  dialog.addEventListener("close", () => closed.abort());
  onAction(reload, closed.signal);
  void reload();
}
