import { outcry } from "../common/connection.js";
import { onTick } from "../common/countdown.js";

/** @import { Card } from "./card.js" */

/** The client's limit. A screen that holds more gets the rest from the list's refresh. */
const MAX_FOLLOWED = 200;

/** Watches, and counts down, only the cards that are on the screen or about to be. */
export class Follower {
  /** @type {WeakMap<Element, Card>} */
  #cards = new WeakMap();
  /** @type {Map<Card, (() => void) | undefined>} */
  #visible = new Map();
  #observer = new IntersectionObserver((entries) => this.#moved(entries), { rootMargin: "300px" });

  constructor() {
    onTick(() => this.#visible.forEach((_, card) => card.tick()));
  }

  /** @param {Card} card */
  add(card) {
    this.#cards.set(card.element, card);
    this.#observer.observe(card.element);
  }

  /** @param {Card} card */
  remove(card) {
    this.#observer.unobserve(card.element);
    this.#cards.delete(card.element);
    this.#leave(card);
  }

  /** @param {Card} card */
  isVisible(card) {
    return this.#visible.has(card);
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #moved(entries) {
    for (const { target, isIntersecting } of entries) {
      const card = this.#cards.get(target);
      if (card && !isIntersecting) this.#leave(card);
      else if (card) this.#visible.set(card, this.#visible.get(card));
    }
    for (const [card, stop] of [...this.#visible].slice(0, MAX_FOLLOWED)) {
      if (stop) continue;
      card.tick();
      this.#visible.set(
        card,
        outcry.watch(card.state.id, (state) => card.offer(state)),
      );
    }
  }

  /** @param {Card} card */
  #leave(card) {
    this.#visible.get(card)?.();
    this.#visible.delete(card);
  }
}
