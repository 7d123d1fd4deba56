import { backoffMs } from "./backoff.js";
import { MAX_RECORDS, Records } from "./records.js";
import { standingIn } from "./standing.js";

/** @import { Api } from "./api.js" */
/** @import { AuctionState, Order, Standing } from "./types.js" */

/** Private events are best effort, so an order that is being charged is also read this often. */
const PENDING_ORDER_EVERY_MS = 3000;
const MAX_PENDING_READS = 10;

/** With no stream, or one that refuses the token, there are no private events at all. */
const POLLING_EVERY_MS = 15_000;

const SOONEST_MS = 1000;
const BACKOFF_CAP_MS = 30_000;
const PAGE_SIZE = 1000;

/** The signed-in person's standings and orders: from events, and from the bid API after any gap in those. */
export class Account {
  /** @type {Records<Standing>} */
  standings = new Records(({ standing, alias }) => `${standing} ${alias}`);
  /** @type {Records<Order>} */
  orders = new Records(({ status }) => status);
  #api;
  #auction;
  #report;
  #hasGap = false;
  #readAt = -Infinity;
  #pendingReadAt = 0;
  #notBefore = 0;
  #failures = 0;

  /**
   * @param {Api} api
   * @param {(id: string) => AuctionState | undefined} auction The newest public state, if it is watched.
   * @param {(error: unknown) => void} report
   */
  constructor(api, auction, report) {
    this.#api = api;
    this.#auction = auction;
    this.#report = report;
  }

  get isWanted() {
    return this.standings.listeners.size + this.orders.listeners.size > 0;
  }

  noteGap() {
    this.#hasGap = true;
  }

  /** @param {Standing} offered */
  offerStanding({ id, version, standing, alias }) {
    const auction = this.#auction(id);
    const isBehind = alias && auction && auction.version > version;
    this.standings.offer(isBehind ? standingIn(auction, alias) : { id, version, standing, ...(alias && { alias }) });
    // A bid from another device: only the API knows its alias.
    if (!this.standings.byId.get(id)?.alias) this.noteGap();
  }

  /** @param {AuctionState} auction */
  offerAuction(auction) {
    const alias = this.standings.byId.get(auction.id)?.alias;
    if (alias) this.standings.offer(standingIn(auction, alias));
  }

  /** @param {Pick<Order, "id" | "version" | "status">} change */
  offerOrderChange({ id, version, status }) {
    const order = this.orders.byId.get(id);
    if (order) this.orders.offer({ ...order, version, status });
    else this.noteGap();
  }

  /**
   * @param {number} now
   * @param {boolean} lacksEvents
   */
  step(now, lacksEvents) {
    if (!this.isWanted || now < this.#notBefore) return;
    const pending = [...this.orders.byId.values()].filter(({ status }) => status === "pending");
    if (pending.length === 0) this.#pendingReadAt = now;
    if (this.#hasGap || (lacksEvents && now - this.#readAt > POLLING_EVERY_MS)) {
      [this.#hasGap, this.#readAt] = [false, now];
      void this.#run(() => this.#readEverything());
    } else if (now - this.#pendingReadAt > PENDING_ORDER_EVERY_MS) {
      this.#pendingReadAt = now;
      void this.#run(() => this.#readOrders(pending.slice(0, MAX_PENDING_READS)));
    }
  }

  async #readEverything() {
    if (this.standings.listeners.size > 0) {
      await this.#readAll("/v1/me/auctions?", (item) => this.offerStanding(item)).catch((error) => {
        // A seller or an admin has orders but no standings.
        if (error.status !== 403) throw error;
      });
    }
    if (this.orders.listeners.size > 0)
      await this.#readAll("/v1/orders?order=desc&", (item) => this.orders.offer(item));
  }

  /** @param {Order[]} orders */
  async #readOrders(orders) {
    for (const { id } of orders) this.orders.offer(await this.#api.request("GET", `/v1/orders/${id}`));
  }

  /** @param {() => Promise<void>} read */
  async #run(read) {
    this.#notBefore = Infinity;
    try {
      await read();
      this.#failures = 0;
      this.#notBefore = performance.now() + SOONEST_MS;
    } catch (error) {
      this.#hasGap = true;
      this.#notBefore = performance.now() + backoffMs(++this.#failures, BACKOFF_CAP_MS);
      this.#report(error);
    }
  }

  /**
   * @param {string} path Ends where another parameter can follow.
   * @param {(item: any) => void} offer
   */
  async #readAll(path, offer) {
    const query = new URLSearchParams({ limit: String(PAGE_SIZE) });
    for (let read = 0; read < MAX_RECORDS; read += PAGE_SIZE) {
      const { items, next } = await this.#api.request("GET", path + query);
      items.forEach(offer);
      if (!next) return;
      query.set("cursor", next);
    }
  }
}
