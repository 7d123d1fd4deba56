import { OutcomeUnknown, OutcryError, formatMoney } from "../../client/outcry.js";
import { art } from "../common/art.js";
import { outcry } from "../common/connection.js";
import { drawCountdown } from "../common/countdown.js";
import { h, setLabel, setText } from "../common/dom.js";
import { isBuyer } from "../common/identity.js";
import { askToBecomeBuyer } from "../common/shell.js";
import { onDeliberateSubmit } from "../common/submit.js";
import { ORDERS, sentence } from "../common/words.js";

/** @import { Order, SaleState } from "../../client/outcry.js" */
/** @import { Sale } from "../common/types.js" */

/** One flash sale: its stock, the form that buys, and the visitor's orders. */
export class Drop {
  #countdownLabel = h("p", { class: "eyebrow" });
  #countdown = h("p", { class: "countdown", role: "timer" });
  #stock = h("strong", { class: "stock" });
  #gauge = h("progress", { "aria-label": "Stock left" });
  #button = h("button", { class: "primary" });
  #problem = h("p", { class: "problem", role: "alert" });
  #orders = h("div", { class: "orders", role: "status" });
  /** @type {Map<string, HTMLElement>} */
  #notices = new Map();
  /** @type {{ quantity: number, key: string } | undefined} */
  #unanswered;
  #busy = false;
  #quantity;
  #sale;

  /** @param {Sale} sale */
  constructor(sale) {
    this.#sale = sale;
    this.#quantity = h("input", { type: "number", min: "1", max: String(sale.per_buyer), value: "1", required: true });
    const quantity = h("label", { class: "quantity", hidden: sale.per_buyer === 1 }, "Quantity", this.#quantity);
    const price = h("p", { class: "price" }, formatMoney(sale.price, sale.currency));
    const form = h("form", {}, quantity, this.#button);
    onDeliberateSubmit(
      form,
      () => this.#submit(),
      () => this.#unanswered !== undefined,
    );
    const body = h(
      "div",
      { class: "drop-body" },
      h("h2", { dir: "auto" }, sale.title),
      h(
        "div",
        { class: "figures" },
        h("div", {}, h("p", { class: "eyebrow" }, "Price"), price),
        h("div", { class: "time" }, this.#countdownLabel, this.#countdown),
      ),
      h("p", { class: "flags" }, this.#stock, h("span", { class: "muted" }, `Limit ${sale.per_buyer} each`)),
      this.#gauge,
      form,
      this.#problem,
      this.#orders,
    );
    const picture = art({ title: sale.title, metadata: { emoji: "🎁" } });
    this.element = h("li", { class: "drop", "data-id": sale.id }, picture, body);
    this.#draw();
    this.stop = outcry.watchSale(sale.id, (state) => this.#change(state));
  }

  get hasOrders() {
    return this.#notices.size > 0;
  }

  tick() {
    drawCountdown(this.#sale, this.#countdownLabel, this.#countdown);
  }

  /** @param {Order} order */
  showOrder(order) {
    const notice = this.#notices.get(order.id) ?? this.#orders.appendChild(h("p"));
    this.#notices.set(order.id, notice);
    const { text, tone } = ORDERS[order.status];
    setLabel(notice, "notice", {
      text: `${order.quantity} for ${formatMoney(order.amount, order.currency)}: ${text}`,
      tone,
    });
  }

  /** @param {SaleState} state */
  #change(state) {
    if (state.version >= this.#sale.version) this.#sale = { ...this.#sale, ...state };
    this.#draw();
  }

  #draw() {
    const { stock, initial_stock, status } = this.#sale;
    setText(
      this.#stock,
      stock === 0 ? "Sold out" : `${stock.toLocaleString()} of ${initial_stock.toLocaleString()} left`,
    );
    Object.assign(this.#gauge, { max: initial_stock, value: stock });
    // An unanswered purchase may be what took the last unit, so it can always be asked about.
    const canBuy = (status === "open" && stock > 0) || this.#unanswered !== undefined;
    const closed = { scheduled: "Not open yet", open: "Sold out", ended: "Ended", cancelled: "Cancelled" }[status];
    setText(this.#button, canBuy ? "Buy now" : closed);
    this.#button.ariaDisabled = String(this.#busy || !canBuy);
    this.tick();
  }

  async #submit() {
    if (this.#button.ariaDisabled === "true") return;
    if (!isBuyer) return askToBecomeBuyer();
    const { quantity, key } = this.#unanswered ?? { quantity: this.#quantity.valueAsNumber, key: undefined };
    [this.#busy, this.#unanswered] = [true, undefined];
    setText(this.#problem, "");
    this.#draw();
    try {
      await outcry.buy(this.#sale.id, { quantity, idempotencyKey: key });
    } catch (error) {
      if (error instanceof OutcomeUnknown) this.#unanswered = { quantity, key: error.idempotencyKey };
      setText(this.#problem, explain(error));
    }
    this.#busy = false;
    this.#draw();
  }
}

/** @param {unknown} error */
function explain(error) {
  /** @type {Record<string, string | undefined>} */
  const reasons = {
    sold_out: "Not enough is left. Units come back when a payment fails.",
    buyer_limit: "That would take you past the limit for one buyer.",
    sale_not_live: "This drop is not open.",
    no_payment_method: "Store a card before you buy.",
    outcome_unknown: "No answer came. Buy again: it will count only once.",
  };
  return (error instanceof OutcryError && reasons[error.code]) || sentence(error);
}
