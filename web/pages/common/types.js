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
 * @property {"maximum" | "flat"} bidding
 * @property {{ window_seconds: number, extend_seconds: number }} soft_close
 */

/** @typedef {AuctionState & Details & Terms} Lot */

/** @typedef {SaleState & { title: string, initial_stock: number, per_buyer: number }} Sale */

/** @typedef {{ id: string, version: number, bidder: string, amount: number, automatic: boolean, at: string }} Line */

export {};
