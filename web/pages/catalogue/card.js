import { formatMoney } from "../../client/outcry.js";
import { art } from "../common/art.js";
import { drawCountdown } from "../common/countdown.js";
import { flash, h, setLabel, setText } from "../common/dom.js";
import { RESERVES, STANDINGS, count, isOver, metadataText, priceLabel } from "../common/words.js";

/** @import { AuctionState, Standing } from "../../client/outcry.js" */
/** @import { Lot } from "../common/types.js" */

/** One lot in the grid. */
export class Card {
  #category = h("p", { class: "eyebrow" });
  #priceLabel = h("p", { class: "muted small" });
  #price = h("p", { class: "price" });
  #countdownLabel = h("p", { class: "muted small" });
  #countdown = h("p", { class: "countdown" });
  #bids = h("span", { class: "muted small" });
  #reserve = h("span");
  #standing = h("span", { hidden: true });
  #link;
  /** @type {AuctionState} */
  state;
  /** What the search box looks through. */
  words = "";
  /** When this page first saw the result. */
  overAt = Infinity;

  /** @param {Lot} lot */
  constructor(lot) {
    this.state = lot;
    // Cards keep their places as lots are extended, so that none moves from under a finger.
    this.place = Date.parse(lot.ends_at);
    this.#link = h("a", { href: `/lots/${lot.id}`, dir: "auto" });
    const price = h("div", {}, this.#priceLabel, this.#price);
    const time = h("div", { class: "time" }, this.#countdownLabel, this.#countdown);
    const body = h(
      "div",
      { class: "card-body" },
      this.#category,
      h("h2", {}, this.#link),
      h("div", { class: "figures" }, price, time),
      h("p", { class: "flags" }, this.#bids, this.#reserve),
    );
    this.element = h("li", { class: "card", "data-id": lot.id }, art(lot), body, this.#standing);
    this.describe(lot);
    this.#draw();
  }

  /** @param {Lot} lot */
  describe(lot) {
    const category = metadataText(lot, "category");
    setText(this.#link, lot.title);
    setText(this.#category, category || (lot.group ?? "Lot"));
    this.words = `${lot.title} ${category} ${lot.id}`.toLowerCase();
    this.offer(lot);
  }

  /** @param {AuctionState} state */
  offer(state) {
    if (state.version <= this.state.version) return;
    if (state.price !== this.state.price) flash(this.#price);
    if (isOver(state)) this.overAt = Math.min(this.overAt, performance.now());
    this.state = state;
    this.#draw();
  }

  /** @param {Standing | undefined} standing */
  stand(standing) {
    setLabel(this.#standing, "tag", standing && STANDINGS[standing.standing]);
  }

  tick() {
    drawCountdown(this.state, this.#countdownLabel, this.#countdown);
  }

  #draw() {
    const { state } = this;
    setText(this.#priceLabel, priceLabel(state));
    setText(this.#price, formatMoney(state.price, state.currency));
    setText(this.#bids, count(state.bid_count, "bid"));
    setLabel(this.#reserve, "tag", RESERVES[state.reserve]);
    this.element.classList.toggle("over", isOver(state));
    this.tick();
  }
}
