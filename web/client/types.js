/**
 * The whole public state of an auction. Money is in the currency's minor unit, and times are RFC 3339.
 * @typedef {object} AuctionState
 * @property {"auction"} type
 * @property {string} id
 * @property {number} version
 * @property {"scheduled" | "open" | "closing" | "sold" | "reserve_not_met" | "no_bids" | "cancelled"} status
 * @property {string} currency
 * @property {number} price
 * @property {number} minimum_bid
 * @property {number} bid_count
 * @property {string | null} leader An alias that holds for this auction only.
 * @property {"none" | "not_met" | "met"} reserve
 * @property {string} [starts_at]
 * @property {string} ends_at
 */

/**
 * The whole public state of a flash sale. Sold out is a `stock` of 0.
 * @typedef {object} SaleState
 * @property {"sale"} type
 * @property {string} id
 * @property {number} version
 * @property {"scheduled" | "open" | "ended" | "cancelled"} status
 * @property {string} currency
 * @property {number} price
 * @property {number} stock
 * @property {string} [starts_at]
 * @property {string} ends_at
 */

/** @typedef {AuctionState | SaleState} State */

/**
 * Where the signed-in buyer stands in one auction.
 * @typedef {object} Standing
 * @property {string} id The auction.
 * @property {number} version
 * @property {"leading" | "outbid" | "won" | "lost"} standing
 * @property {string} [alias]
 */

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {number} version
 * @property {string} [auction]
 * @property {string} [sale]
 * @property {string} buyer
 * @property {number} amount
 * @property {string} currency
 * @property {number} quantity
 * @property {"pending" | "awaiting_payment" | "needs_reconciliation" | "confirmed" | "declined" | "expired"
 *   | "cancelled"} status
 */

/** @typedef {{ outcome: "leading" | "outbid", alias: string, auction: AuctionState }} BidAnswer */

/** @typedef {"connecting" | "live" | "polling" | "stale"} Status */

/** @typedef {"websocket" | "sse" | "poll"} Transport */

/**
 * Gives the signed-in person's token, or null. It is called for each request, so it should keep its own copy.
 * `refresh` says that the last token was refused or is about to expire.
 * @typedef {(hint: { refresh: boolean }) => string | null | undefined | Promise<string | null | undefined>} GetToken
 */

/**
 * @typedef {object} Options
 * @property {string | URL} gatewayUrl
 * @property {string | URL} [apiUrl] Needed to bid, to buy and to reread standings and orders.
 * @property {GetToken} [getToken] Needed to bid, to buy and for private events.
 * @property {Transport[]} [transports] Those to use. Default: all three.
 * @property {typeof WebSocket} [WebSocket] For a runtime that has none, such as Node 20. Without one, SSE comes first.
 */

/**
 * What a gateway sends.
 * @typedef {State
 *   | { type: "hello", server_time?: string, heartbeat_ms: number, live: boolean }
 *   | { type: "heartbeat", server_time?: string, live: boolean }
 *   | { type: "error", code: string, detail: string, id?: string }
 *   | { type: "authenticated", expires_at: string }
 *   | { type: "reconnect", after_ms: number }
 *   | ({ type: "standing" } & Standing)
 *   | ({ type: "order" } & Pick<Order, "id" | "version" | "status">)} Message
 */

export {};
