/** What the lot page tells its visitor. Nothing here touches the page. */

import { formatMoney } from "../../client/outcry.js";
import { ORDERS, count, isOver } from "../common/words.js";

/** @import { Order, Standing } from "../../client/outcry.js" */
/** @import { Label } from "../common/dom.js" */
/** @import { Lot } from "../common/types.js" */

/**
 * @param {Lot} lot
 * @param {Standing | undefined} standing
 * @returns {Label | undefined}
 */
export function standingNotice(lot, standing) {
  if (isOver(lot)) return undefined;
  if (standing?.standing === "outbid") return { text: "You have been outbid.", tone: "bad" };
  if (standing?.standing !== "leading") return undefined;
  if (lot.reserve === "not_met") return { text: "You lead, but the reserve is not met.", tone: "warn" };
  return { text: "You lead.", tone: "good" };
}

/**
 * @param {Lot} lot
 * @param {Standing | undefined} standing
 * @param {Order | undefined} order
 * @returns {Label | undefined}
 */
export function resultNotice(lot, standing, order) {
  const price = formatMoney(lot.price, lot.currency);
  if (standing?.standing === "won") {
    return { text: `You won at ${price}.${order ? ` ${ORDERS[order.status].text}.` : ""}`, tone: "good" };
  }
  const text = {
    scheduled: "Bidding has not opened yet.",
    open: undefined,
    closing: "Time is up. Waiting for the result.",
    sold: `Sold to ${lot.leader} for ${price}.`,
    reserve_not_met: "Not sold: the reserve was not met.",
    no_bids: "Not sold: nobody bid.",
    cancelled: "This lot was withdrawn.",
  }[lot.status];
  return text ? { text } : undefined;
}

/** @param {Lot} lot */
export function terms(lot) {
  if (isOver(lot)) return "";
  const end = new Date(lot.ends_at).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
  const { window_seconds, extend_seconds } = lot.soft_close;
  if (window_seconds === 0) return `Ends ${end}. Late bids do not extend it.`;
  return `Ends ${end}. A bid in the last ${span(window_seconds)} leaves ${span(extend_seconds)} to answer it.`;
}

/** @param {number} seconds */
function span(seconds) {
  return seconds % 60 === 0 ? count(seconds / 60, "minute") : count(seconds, "second");
}
