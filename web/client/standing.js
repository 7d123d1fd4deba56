/** @import { AuctionState, Standing } from "./types.js" */

/**
 * Where the holder of an alias stands, by the public state alone. This covers for a private event that was lost.
 * @param {AuctionState} auction
 * @param {string} alias
 * @returns {Standing}
 */
export function standingIn({ id, version, status, leader }, alias) {
  const leads = leader === alias;
  if (status === "scheduled" || status === "open" || status === "closing") {
    return { id, version, alias, standing: leads ? "leading" : "outbid" };
  }
  return { id, version, alias, standing: leads && status === "sold" ? "won" : "lost" };
}
