/** How states read. Nothing here touches the page. */

import { stateAt } from "../../client/outcry.js";

/** @import { AuctionState, Order, SaleState, Standing } from "../../client/outcry.js" */
/** @import { Label } from "./dom.js" */

const URGENT_MS = 60_000;

const ENDINGS = {
  closing: "Closing…",
  sold: "Sold",
  reserve_not_met: "Not sold",
  no_bids: "Not sold",
  cancelled: "Cancelled",
  ended: "Ended",
};

/** @type {Record<Standing["standing"], Label>} */
export const STANDINGS = {
  leading: { text: "You lead", tone: "good" },
  outbid: { text: "Outbid", tone: "bad" },
  won: { text: "You won", tone: "good" },
  lost: { text: "Not won" },
};

/** @type {Record<AuctionState["reserve"], Label | undefined>} */
export const RESERVES = {
  none: undefined,
  not_met: { text: "Reserve not met" },
  met: { text: "Reserve met", tone: "good" },
};

/** @type {Record<Order["status"], Label>} */
export const ORDERS = {
  pending: { text: "Charging the card", tone: "warn" },
  awaiting_payment: { text: "Awaiting payment", tone: "warn" },
  needs_reconciliation: { text: "Payment being checked", tone: "warn" },
  confirmed: { text: "Paid", tone: "good" },
  declined: { text: "Card declined", tone: "bad" },
  expired: { text: "Hold expired", tone: "bad" },
  cancelled: { text: "Order cancelled", tone: "bad" },
};

/**
 * Rounded up, so that 0:00 is never shown while bids still count.
 * @param {number} ms
 */
export function duration(ms) {
  const seconds = Math.ceil(ms / 1000);
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  const pad = (/** @type {number} */ count) => String(count % 60).padStart(2, "0");
  if (days > 0) return `${days}d ${hours % 24}h`;
  return hours > 0 ? `${hours}h ${pad(minutes)}m` : `${minutes}:${pad(seconds)}`;
}

/**
 * @param {AuctionState | SaleState} state
 * @param {number} now
 * @returns {{ label: string, text: string, urgent: boolean }}
 */
export function countdown(state, now) {
  const { status, starts_at = "", ends_at } = stateAt(state, now);
  if (status === "scheduled") return { label: "Opens in", text: duration(Date.parse(starts_at) - now), urgent: false };
  if (status !== "open") return { label: "Status", text: ENDINGS[status], urgent: status === "closing" };
  const left = Date.parse(ends_at) - now;
  return { label: "Time left", text: duration(left), urgent: left <= URGENT_MS };
}

/** @param {AuctionState} state */
export function isOver({ status }) {
  return status !== "scheduled" && status !== "open" && status !== "closing";
}

/** @param {AuctionState} state */
export function priceLabel(state) {
  if (state.status === "sold") return "Sold for";
  return state.leader === null ? "Starting price" : isOver(state) ? "Last bid" : "Current bid";
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number === 0 ? "No" : number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * One field of a lot's metadata, which may be any JSON.
 * @param {{ metadata?: any }} details
 * @param {string} name
 */
export function metadataText({ metadata }, name) {
  return typeof metadata?.[name] === "string" ? metadata[name] : "";
}

/**
 * The API's details start in lower case and have no full stop.
 * @param {unknown} error
 */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");
}
