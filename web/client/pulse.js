/** @import { Message } from "./types.js" */

const HELLO_WITHIN_MS = 10_000;
const ANSWER_WITHIN_MS = 4000;

/** How late a heartbeat may be. */
const GRACE_MS = 5000;

/** Decides when a connection that still looks open is dead. It is handed the time. */
export class Pulse {
  #heartbeatMs = 25_000;
  #heardAt;
  #answerBy;
  isGreeted = false;
  /** Whether the gateway vouches for its prices. */
  live = false;
  /** Set from a sleep or a loss of network until the connection answers. */
  suspect = false;

  /** @param {number} now */
  constructor(now) {
    this.#heardAt = now;
    this.#answerBy = now + HELLO_WITHIN_MS;
  }

  /**
   * @param {Message} message
   * @param {number} now
   */
  heard(message, now) {
    this.#heardAt = now;
    if (message.type === "hello" && message.heartbeat_ms > 0) this.#heartbeatMs = message.heartbeat_ms;
    // A state is no answer: it may have lain in a buffer since before the sleep.
    if (message.type === "hello" || message.type === "heartbeat") {
      this.isGreeted = true;
      this.live = message.live;
      this.suspect = false;
      this.#answerBy = Infinity;
    }
  }

  /** @param {number} now */
  expectAnswer(now) {
    if (this.#answerBy === Infinity) this.#answerBy = now + ANSWER_WITHIN_MS;
  }

  get deadAt() {
    return Math.min(this.#answerBy, this.#heardAt + this.#heartbeatMs + GRACE_MS);
  }
}
