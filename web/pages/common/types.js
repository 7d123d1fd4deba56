/** @import { AuctionState, SaleState } from "../../client/outcry.js" */

/**
 * What the bid API's reads add to a state.
 * @typedef {object} Details
 * @property {string} title
 * @property {any} [metadata] The site's own JSON. The pages show `description`, `category` and `emoji`.
 */

/**
 * @typedef {object} Terms
 * @property {string | null} group
 * @property {number} starting_price
 * @property {number | { from: number, step: number }[]} increment
 * @property {"maximum" | "flat"} bidding
 * @property {{ window_seconds: number, extend_seconds: number }} soft_close
 */

/** @typedef {AuctionState & Details & Terms} Lot */

/** @typedef {SaleState & { title: string, initial_stock: number, per_buyer: number }} Sale */

/**
 * A line of a lot's history.
 * @typedef {object} Line
 * @property {string} id
 * @property {number} version
 * @property {string} bidder
 * @property {number} amount
 * @property {string} at
 * @property {boolean} automatic
 * @property {boolean} voided
 * @property {boolean} restated Not a bid: who leads, and at what price, after a void.
 */

export {};
