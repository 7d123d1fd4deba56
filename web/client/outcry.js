import { newKey } from "./api.js";
import { checkId } from "./board.js";
import { BidRefused } from "./errors.js";
import { Session } from "./session.js";

export { BidRefused, OutcomeUnknown, OutcryError } from "./errors.js";
export { formatMoney, minorDigits } from "./money.js";
export { parseMoney } from "./parse-money.js";
export { stateAt } from "./phase.js";

/** @typedef {import("./types.js").AuctionState} AuctionState */
/** @typedef {import("./types.js").BidAnswer} BidAnswer */
/** @typedef {import("./types.js").Options} Options */
/** @typedef {import("./types.js").Order} Order */
/** @typedef {import("./types.js").SaleState} SaleState */
/** @typedef {import("./types.js").Standing} Standing */
/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./api.js").RequestOptions} RequestOptions */
/** @typedef {Pick<RequestOptions, "idempotencyKey" | "retryForMs">} RetryOptions */

/**
 * Follows auctions and flash sales over one connection, and bids and buys for one person.
 * Each `watch…` and `on…` method returns the function that stops its listener.
 */
export class Outcry {
  #session;

  /** @param {Options} options */
  constructor(options) {
    this.#session = new Session(options);
  }

  /**
   * Calls `listener` with the auction's state, then with each newer one. At zero the status is `closing`.
   * @param {string} id
   * @param {(state: AuctionState) => void} listener
   */
  watch(id, listener) {
    return this.#follow(this.#session.board.watch({ type: "auction", id }, /** @type {any} */ (listener)));
  }

  /**
   * Calls `listener` with the sale's state, then with each newer one.
   * @param {string} id
   * @param {(state: SaleState) => void} listener
   */
  watchSale(id, listener) {
    return this.#follow(this.#session.board.watch({ type: "sale", id }, /** @type {any} */ (listener)));
  }

  /** The server's time, in milliseconds since 1970. It is the device's until the first state or `syncClock`. */
  now() {
    return this.#session.time.now();
  }

  /** For a page that draws countdowns before it watches anything. */
  syncClock() {
    return this.#session.time.sync();
  }

  /** `stale` means that the states shown may be old. */
  get status() {
    return this.#session.status;
  }

  get transport() {
    return this.#session.link.transport;
  }

  /** @param {(status: Status) => void} listener Called with the status, then with each change. */
  onStatus(listener) {
    return this.#session.statusListeners.add(listener, () => [this.status]);
  }

  /** @param {(standing: Standing) => void} listener Called for each auction bid on, then with each change. */
  onStanding(listener) {
    this.#session.account.noteGap();
    return this.#follow(this.#session.account.standings.listen(listener));
  }

  /** @param {(order: Order) => void} listener Called for each order, then with each change of status. */
  onOrder(listener) {
    this.#session.account.noteGap();
    return this.#follow(this.#session.account.orders.listen(listener));
  }

  /** @param {(error: import("./errors.js").OutcryError) => void} listener Such as `unknown_id`. The client goes on. */
  onError(listener) {
    return this.#session.errorListeners.add(listener);
  }

  /**
   * Places one bid, however often the request must be sent. Rejects with `BidRefused`, `OutcomeUnknown` or another
   * `OutcryError`.
   * @param {string} id
   * @param {number} amount In the currency's minor unit.
   * @param {RetryOptions & { expectedVersion?: number }} [options]
   * @returns {Promise<BidAnswer>}
   */
  async bid(id, amount, { expectedVersion, idempotencyKey = newKey(), retryForMs } = {}) {
    if (!Number.isSafeInteger(amount) || amount < 1) {
      throw new TypeError("an amount is a whole number of the currency's minor unit, such as 15000 for $150.00");
    }
    const options = { body: { amount, expected_version: expectedVersion }, idempotencyKey, retryForMs };
    try {
      /** @type {BidAnswer} */
      const answer = await this.request("POST", `/v1/auctions/${checkId(id)}/bids`, options);
      const { outcome, alias, auction } = answer;
      this.#session.offer(auction);
      this.#session.account.offerStanding({ id, version: auction.version, standing: outcome, alias });
      return answer;
    } catch (error) {
      if (error instanceof BidRefused) this.#session.offer(error.auction);
      throw error;
    }
  }

  /**
   * Makes one order, however often the request must be sent. It is `pending` until charged: follow it with
   * `onOrder`, or give `waitSeconds`. Rejects with `OutcomeUnknown` or another `OutcryError`, such as `sold_out`.
   * @param {string} id
   * @param {RetryOptions & { quantity?: number, waitSeconds?: number }} [options]
   * @returns {Promise<Order>}
   */
  async buy(id, { quantity = 1, idempotencyKey = newKey(), ...rest } = {}) {
    const options = { ...rest, body: { quantity }, idempotencyKey };
    const order = await this.request("POST", `/v1/sales/${checkId(id)}/orders`, options);
    this.#session.account.orders.offer(order);
    return order;
  }

  /**
   * Calls any route of the bid API with the same token, retries and errors.
   * @param {string} method
   * @param {string} path Such as `/v1/auctions?group=spring`.
   * @param {RequestOptions} [options]
   */
  request(method, path, options) {
    return this.#session.api.request(method.toUpperCase(), path, options);
  }

  /** Ends the connection for good. A client with no listeners ends it by itself, until the next one. */
  close() {
    this.#session.close();
  }

  /** @param {() => void} stop */
  #follow(stop) {
    this.#session.stepSoon();
    return () => {
      stop();
      this.#session.stepSoon();
    };
  }
}
