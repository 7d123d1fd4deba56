import { BidRefused, OutcomeUnknown, formatMoney } from "../../client/outcry.js";
import { outcry } from "../common/connection.js";
import { ask } from "../common/dialog.js";
import { byId, setText } from "../common/dom.js";
import { isBuyer } from "../common/identity.js";
import { readMoney } from "../common/read-money.js";
import { askToBecomeBuyer } from "../common/shell.js";
import { onDeliberateSubmit } from "../common/submit.js";
import { sentence } from "../common/words.js";

/** @import { Lot } from "../common/types.js" */

/** A slipped decimal point multiplies an amount by at least this. */
const VERY_LARGE_TIMES = 10;

/** A suggested amount that changed this lately may not be the one that the person read. */
const READING_TIME_MS = 600;

/** The form that places a bid. It suggests the minimum until the person types something else. */
export class BidForm {
  #form = byId("bid-form");
  #input = /** @type {HTMLInputElement} */ (byId("amount"));
  #suggested = { text: "", amount: 0, at: -Infinity };
  #isPlacing = false;
  /** @type {{ amount: number, key: string } | undefined} */
  #unanswered;
  /** @type {string | undefined} The alias that this form has bid under. */
  #alias;
  #lot;

  /** @param {Lot} lot */
  constructor(lot) {
    this.#lot = lot;
    this.#input.addEventListener("input", () => this.#complain(""));
    onDeliberateSubmit(
      this.#form,
      async () => (isBuyer ? this.#submit() : askToBecomeBuyer()),
      () => this.#unanswered !== undefined,
    );
  }

  /** @param {Lot} lot */
  draw(lot) {
    this.#lot = lot;
    const { currency, minimum_bid, bidding } = lot;
    const isMaximum = bidding === "maximum";
    this.#form.hidden = lot.status !== "open";
    setText(byId("amount-label"), `Your ${isMaximum ? "maximum " : ""}bid`);
    setText(byId("unit"), currency);
    const how = isMaximum
      ? "We bid for you, only as high as needed, and keep your maximum secret."
      : "You pay what you bid.";
    setText(byId("hint"), `${formatMoney(minimum_bid, currency)} or more. ${how}`);
    // A bid that may have counted keeps its amount, since its own acceptance raises the minimum.
    const isSettled = !this.#isPlacing && !this.#unanswered;
    if (isSettled && this.#input.value === this.#suggested.text && minimum_bid !== this.#suggested.amount) {
      this.#suggest(this.#suggested.text ? performance.now() : -Infinity);
    }
  }

  /** @param {number} at */
  #suggest(at) {
    const { minimum_bid: amount, currency } = this.#lot;
    this.#suggested = { text: formatMoney(amount, currency, { bare: true }), amount, at };
    this.#input.value = this.#suggested.text;
  }

  async #submit() {
    this.#setBusy(true);
    this.#complain("");
    try {
      const amount = await this.#agreedAmount();
      if (amount !== undefined) await this.#place(amount);
    } catch (error) {
      this.#complain(explain(error));
    } finally {
      this.#setBusy(false);
    }
  }

  async #agreedAmount() {
    const { currency, minimum_bid } = this.#lot;
    const isSuggested = this.#input.value === this.#suggested.text;
    const amount = isSuggested ? this.#suggested.amount : await readMoney(this.#input.value, currency);
    if (amount === undefined) return undefined;
    const [bid, minimum] = [amount, minimum_bid].map((money) => formatMoney(money, currency));
    const confirm = (/** @type {string} */ why) => ask(`Bid ${bid}?`, why, [{ text: `Bid ${bid}`, value: amount }]);
    if (amount >= minimum_bid * VERY_LARGE_TIMES) {
      return confirm(`That is far above the minimum of ${minimum}, and a bid cannot be taken back.`);
    }
    if (isSuggested && !this.#unanswered && this.#lot.leader === this.#alias) return confirm("You already lead.");
    const isFresh = isSuggested && performance.now() - this.#suggested.at < READING_TIME_MS;
    return isFresh ? confirm("The minimum changed just now.") : amount;
  }

  /** @param {number} amount */
  async #place(amount) {
    const idempotencyKey = this.#unanswered?.amount === amount ? this.#unanswered.key : undefined;
    [this.#unanswered, this.#isPlacing] = [undefined, true];
    try {
      const { outcome, alias } = await outcry.bid(this.#lot.id, amount, { idempotencyKey });
      this.#alias = alias;
      this.#suggest(-Infinity);
      if (outcome === "outbid") this.#complain("Your bid was placed, but an earlier maximum is at least as high.");
    } catch (error) {
      if (error instanceof OutcomeUnknown) this.#unanswered = { amount, key: error.idempotencyKey };
      if (error instanceof BidRefused && error.nextAmount) this.#suggest(-Infinity);
      throw error;
    } finally {
      this.#isPlacing = false;
      this.draw(this.#lot);
    }
  }

  /** @param {boolean} busy The button is not disabled, which would take the focus from it. */
  #setBusy(busy) {
    byId("place").ariaDisabled = String(busy);
  }

  /** @param {string} text */
  #complain(text) {
    setText(byId("refusal"), text);
    this.#input.ariaInvalid = String(text !== "");
  }
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof OutcomeUnknown) return "No answer came. Place the same bid again: it will count only once.";
  if (!(error instanceof BidRefused)) return sentence(error);
  if (error.code === "already_highest_bidder") return "You already lead, and that bid would change nothing.";
  if (error.nextAmount === null) return "This lot is not open for bids.";
  const next = formatMoney(error.nextAmount, error.auction.currency);
  return `${error.code === "off_increment" ? "Bids go up in whole steps" : "That bid is too low"}. The next is ${next}.`;
}
