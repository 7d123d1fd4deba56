import { ServerClock } from "./clock.js";

const TIMEOUT_MS = 5000;

/** A clock that may be off by more than this is worth another round trip. */
const GOOD_ENOUGH_MS = 150;
const MAX_ROUND_TRIPS = 3;

/** Keeps a `ServerClock` fed, from stream messages and from `/v1/time`. */
export class Timekeeper {
  #clock = new ServerClock();
  #url;
  /** @type {Promise<void> | undefined} */
  #syncing;

  /** @param {string} gatewayUrl */
  constructor(gatewayUrl) {
    this.#url = `${gatewayUrl}/v1/time`;
  }

  now() {
    return Math.round(this.#clock.read(performance.now()) ?? Date.now());
  }

  get isRough() {
    return this.#clock.errorMs > GOOD_ENOUGH_MS;
  }

  /**
   * @param {string} serverTime
   * @param {number} [askedAt]
   */
  learn(serverTime, askedAt) {
    this.#clock.learn(Date.parse(serverTime), performance.now(), askedAt);
  }

  /** Never rejects: an unreachable gateway shows in the connection's status. */
  sync() {
    this.#syncing ??= this.#ask()
      .catch(() => {})
      .finally(() => (this.#syncing = undefined));
    return this.#syncing;
  }

  async #ask() {
    for (let trip = 0; trip === 0 || (trip < MAX_ROUND_TRIPS && this.isRough); trip++) {
      const askedAt = performance.now();
      const response = await fetch(this.#url, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (!response.ok) return response.body?.cancel();
      this.learn((await response.json()).now, askedAt);
    }
  }
}
