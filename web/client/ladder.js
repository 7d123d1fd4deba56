import { backoffMs } from "./backoff.js";

/** @import { Transport } from "./types.js" */

/** A transport that has not answered by now goes on trying, with the next one beside it. */
const HEAD_START_MS = 2000;

/** A connection that ends sooner counts against its transport. */
export const PROBATION_MS = 5000;

/** The longest waits before another try: of one transport that seems blocked, and when none works. */
const BLOCKED_CAP_MS = 60_000;
const OUTAGE_CAP_MS = 10_000;

/** Spreads the crowd that one dying gateway lets go. */
const SPREAD_MS = 1500;

/**
 * @typedef {object} Rung
 * @property {Transport} transport
 * @property {number} failures
 * @property {number} notBefore
 * @property {number} [openedAt] Set while it has a connection.
 * @property {number} [greetedAt] Set once that connection has answered.
 */

/** Decides which transports to run, and when to try one again. It is handed the time and opens nothing itself. */
export class Ladder {
  /** @type {Rung[]} */
  #rungs;
  #random;
  #outages = 0;
  /** The server's own request to stay away, which nothing overrides. */
  #holdUntil = 0;

  /**
   * @param {Transport[]} transports Best first.
   * @param {() => number} [random]
   */
  constructor(transports, random = Math.random) {
    this.#rungs = transports.map((transport) => ({ transport, failures: 0, notBefore: 0 }));
    this.#random = random;
  }

  /** The transport to rely on. One that failed lately must prove itself before it displaces another. */
  get current() {
    const greeted = this.#rungs.filter((rung) => rung.greetedAt !== undefined);
    return (greeted.find((rung) => rung.failures === 0) ?? greeted.at(-1))?.transport;
  }

  /**
   * @param {number} now
   * @returns {{ run: Transport[], wakeAt: number }} The caller opens and closes connections to match `run`.
   */
  plan(now) {
    let [wakeAt, mayOpen, displaced] = [Infinity, true, false];
    for (const rung of this.#rungs) {
      if (displaced) rung.openedAt = rung.greetedAt = undefined;
      if (rung.openedAt === undefined && mayOpen) {
        const dueAt = Math.max(rung.notBefore, this.#holdUntil);
        if (dueAt <= now) rung.openedAt = now;
        else wakeAt = Math.min(wakeAt, dueAt);
      }
      if (rung.greetedAt !== undefined) {
        mayOpen = false;
        displaced = rung.failures === 0;
      } else if (rung.openedAt !== undefined && now < rung.openedAt + HEAD_START_MS) {
        mayOpen = false;
        wakeAt = Math.min(wakeAt, rung.openedAt + HEAD_START_MS);
      }
    }
    return { run: this.#rungs.filter((rung) => rung.openedAt !== undefined).map((rung) => rung.transport), wakeAt };
  }

  /**
   * @param {Transport} transport
   * @param {number} now
   */
  heard(transport, now) {
    const rung = this.#rung(transport);
    rung.greetedAt ??= now;
    if (now - rung.greetedAt >= PROBATION_MS) rung.failures = this.#outages = 0;
  }

  /**
   * @param {Transport} transport
   * @param {number} now
   * @param {object} [how]
   * @param {number} [how.retryAfterMs]
   * @param {"moved" | "stalled"} [how.cause] The gateway asked for a move, or the connection fell silent.
   */
  ended(transport, now, { retryAfterMs = 0, cause } = {}) {
    const rung = this.#rung(transport);
    const lasted = now - (rung.greetedAt ?? now) >= PROBATION_MS;
    rung.openedAt = rung.greetedAt = undefined;
    this.#holdUntil = Math.max(this.#holdUntil, now + retryAfterMs * (cause === "moved" ? 1 : 1 + this.#random() / 4));
    const from = Math.max(now, this.#holdUntil);

    if (cause === "moved") {
      this.#restart(from + backoffMs(1, 200, this.#random));
    } else if (lasted && cause !== "stalled") {
      this.#outages = 0;
      this.#restart(from + this.#random() * SPREAD_MS);
    } else if (rung === this.#rungs.at(-1)) {
      this.#restart(from + backoffMs(++this.#outages, OUTAGE_CAP_MS, this.#random));
    } else {
      rung.notBefore = from + backoffMs(++rung.failures, BLOCKED_CAP_MS, this.#random);
    }
  }

  /** The network has changed or the device has woken, so old failures are no reason to wait. */
  hurry() {
    for (const rung of this.#rungs) rung.notBefore = 0;
  }

  /** The caller has closed every connection. */
  rest() {
    for (const rung of this.#rungs) rung.openedAt = rung.greetedAt = undefined;
  }

  /**
   * No one transport is to blame, so the next round starts from the best.
   * @param {number} at
   */
  #restart(at) {
    for (const rung of this.#rungs) {
      if (rung.openedAt === undefined) Object.assign(rung, { failures: 0, notBefore: at });
    }
  }

  /** @param {Transport} transport */
  #rung(transport) {
    return /** @type {Rung} */ (this.#rungs.find((rung) => rung.transport === transport));
  }
}
