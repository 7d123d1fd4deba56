/** @import { AuctionState } from "./types.js" */

/** `code` is stable: one of the API's or the gateway's, `unreachable` or `outcome_unknown`. */
export class OutcryError extends Error {
  name = "OutcryError";

  /**
   * @param {string} code
   * @param {string} detail
   * @param {{ status?: number, id?: string, retryAfterMs?: number, cause?: unknown }} [more]
   */
  constructor(code, detail, { status, id, retryAfterMs, cause } = {}) {
    super(detail, { cause });
    this.code = code;
    /** The HTTP status, if there was one. */
    this.status = status;
    /** The id that a gateway's error is about. */
    this.id = id;
    this.retryAfterMs = retryAfterMs;
  }
}

/** The auction's rules refused a bid. It was not placed. */
export class BidRefused extends OutcryError {
  name = "BidRefused";

  /** @param {{ code: string, detail: string, status: number, auction: AuctionState }} problem */
  constructor({ code, detail, status, auction }) {
    super(code, detail, { status, id: auction.id });
    this.auction = auction;
    /** The lowest amount that would be taken now; null if the auction is not open or the bidder leads it. */
    this.nextAmount = code === "auction_not_live" || code === "already_highest_bidder" ? null : auction.minimum_bid;
  }
}

/** No answer came, so the request may have counted. Sending it again with `idempotencyKey` is safe. */
export class OutcomeUnknown extends OutcryError {
  name = "OutcomeUnknown";

  /**
   * @param {string} idempotencyKey
   * @param {unknown} cause
   */
  constructor(idempotencyKey, cause) {
    super("outcome_unknown", "the server did not answer, so this may or may not have counted", { cause });
    this.idempotencyKey = idempotencyKey;
  }
}
