import { backoffMs, retryAfterMs } from "./backoff.js";
import { BidRefused, OutcomeUnknown, OutcryError } from "./errors.js";

/** @import { Timekeeper } from "./timekeeper.js" */
/** @import { GetToken } from "./types.js" */

const TRY_TIMEOUT_MS = 8000;
const RETRY_FOR_MS = 20_000;
const BACKOFF_CAP_MS = 4000;

/**
 * @typedef {object} RequestOptions
 * @property {unknown} [body] Sent as JSON.
 * @property {string} [idempotencyKey] Makes a write safe to repeat. Without one, only a GET is retried.
 * @property {number} [waitSeconds] Sent as `Prefer: wait`.
 * @property {number} [retryForMs] No try starts later than this. Default: 20 seconds.
 */

/** `crypto.randomUUID` is missing from pages served over plain HTTP. */
export function newKey() {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("-");
}

/** Calls the bid API, and repeats a call for as long as that is safe and may help. */
export class Api {
  #url;
  #getToken;
  #time;

  /**
   * @param {string | undefined} url
   * @param {GetToken | undefined} getToken
   * @param {Timekeeper} time
   */
  constructor(url, getToken, time) {
    this.#url = url;
    this.#getToken = getToken;
    this.#time = time;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   * @returns {Promise<any>}
   */
  async request(method, path, options = {}) {
    if (!this.#url) throw new TypeError("this needs the `apiUrl` option");
    if (!path.startsWith("/")) throw new TypeError("a path starts with /");
    const { idempotencyKey, retryForMs = RETRY_FOR_MS } = options;
    const giveUpAt = performance.now() + retryForMs;
    let token = await this.#getToken?.({ refresh: false });
    let [mayRefresh, mayHaveCounted] = [Boolean(token), false];

    for (let failures = 1; ; failures++) {
      const result = await this.#send(method, path, token, options);
      if ("answer" in result) return result.answer;
      const { error } = result;
      const { status = 0 } = error;
      if (status === 401 && mayRefresh) {
        mayRefresh = false;
        token = await (async () => this.#getToken?.({ refresh: true }))().catch(() => null);
        continue;
      }
      const isUnclear = status < 400 || status === 408 || status >= 500;
      // A 401 or a 429 comes before the key is looked up, so it says nothing about an earlier try.
      if (!isUnclear && status !== 401 && status !== 429) throw error;
      mayHaveCounted ||= isUnclear;

      const wait = (error.retryAfterMs ?? 0) + backoffMs(failures - 1, BACKOFF_CAP_MS);
      const isSafe = method === "GET" || idempotencyKey !== undefined;
      if (!isSafe || status === 401 || performance.now() + wait > giveUpAt) {
        throw idempotencyKey && mayHaveCounted ? new OutcomeUnknown(idempotencyKey, error) : error;
      }
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {string | null | undefined} token
   * @param {RequestOptions} options
   * @returns {Promise<{ answer: unknown } | { error: OutcryError }>}
   */
  async #send(method, path, token, { body, idempotencyKey, waitSeconds = 0 }) {
    const request = {
      method,
      headers: new Headers({
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
        ...(waitSeconds > 0 && { prefer: `wait=${waitSeconds}` }),
      }),
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TRY_TIMEOUT_MS + waitSeconds * 1000),
    };
    try {
      const response = await fetch(this.#url + path, request);
      if (response.ok) return { answer: response.status === 204 ? undefined : await response.json() };
      const { status } = response;
      const problem = (await response.json().catch(() => null)) ?? {};
      if (status < 500 && problem.auction?.id) return { error: new BidRefused({ ...problem, status }) };
      const { code = "unreachable", detail = `the server answered with HTTP status ${status}` } = problem;
      const more = { status, retryAfterMs: retryAfterMs(response.headers, this.#time.now()) };
      return { error: new OutcryError(code, detail, more) };
    } catch (cause) {
      return { error: new OutcryError("unreachable", "the server could not be reached", { cause }) };
    }
  }
}
