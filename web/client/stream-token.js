import { backoffMs } from "./backoff.js";

/** @import { GetToken } from "./types.js" */

const RENEW_EARLY_MS = 30_000;

/** Some apps keep a token until it has expired. */
const SAME_TOKEN_PAUSE_MS = 5000;

const BACKOFF_CAP_MS = 60_000;

/** Holds the token that the stream authenticates with. A bad token costs private events, never the connection. */
export class StreamToken {
  /** @type {string | undefined} */
  value;
  /** The gateway refuses the person's tokens, which the bid API may still take. */
  isRefused = false;
  #getToken;
  #settled;
  #dueAt = 0;
  #refresh = false;
  #busy = false;
  #failures = 0;
  #expiresAt = 0;

  /**
   * @param {GetToken | undefined} getToken
   * @param {(error?: unknown) => void} settled Called after each `getToken`.
   */
  constructor(getToken, settled) {
    this.#getToken = getToken;
    this.#settled = settled;
  }

  /**
   * @param {number} expiresAt
   * @param {number} serverNow
   * @param {number} now
   */
  accepted(expiresAt, serverNow, now) {
    if (expiresAt > this.#expiresAt) this.#failures = 0;
    this.#expiresAt = expiresAt;
    this.isRefused = false;
    const life = expiresAt - serverNow;
    this.#dueAt = now + Math.max(life - RENEW_EARLY_MS, life / 2, this.#pauseMs());
    this.#refresh = true;
  }

  /** @param {number} now */
  refused(now) {
    this.isRefused = true;
    this.value = undefined;
    this.#dueAt = now + this.#pauseMs();
    this.#refresh = true;
  }

  /** @param {number} now */
  step(now) {
    if (this.#getToken && !this.#busy && now >= this.#dueAt)
      this.#renew(this.#getToken).then(this.#settled, this.#settled);
  }

  /** @param {GetToken} getToken */
  async #renew(getToken) {
    const before = this.value;
    this.#busy = true;
    try {
      this.value = (await getToken({ refresh: this.#refresh })) || undefined;
      if (!this.value) this.isRefused = false;
    } catch (error) {
      this.#failures++;
      this.#dueAt = performance.now() + this.#pauseMs();
      throw error;
    } finally {
      this.#busy = false;
    }
    if (this.value && this.value === before) {
      this.#dueAt = performance.now() + SAME_TOKEN_PAUSE_MS;
    } else {
      // This counts as a failure until the gateway accepts a token that lasts longer.
      this.#failures++;
      this.#dueAt = this.value ? Infinity : performance.now() + this.#pauseMs();
    }
  }

  #pauseMs() {
    return this.#failures === 0 ? 0 : backoffMs(this.#failures, BACKOFF_CAP_MS);
  }
}
