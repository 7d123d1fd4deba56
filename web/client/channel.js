/** What the three transports have in common. */

/** @import { Message, State } from "./types.js" */
/** @import { Timekeeper } from "./timekeeper.js" */

/** @typedef {Pick<State, "type" | "id">} Item */

/**
 * What a transport is given.
 * @typedef {object} Context
 * @property {string} url The gateway's, with no final slash.
 * @property {Timekeeper} time
 * @property {typeof WebSocket} WebSocket
 * @property {() => Item[]} items What to follow. The same array comes back until that changes.
 * @property {() => string | undefined} token
 * @property {AbortSignal} signal Closes the connection.
 * @property {(message: Message, askedAt?: number) => void} receive
 * @property {() => void} expectAnswer Starts a short deadline for a `hello` or a `heartbeat`.
 * @property {(how?: { retryAfterMs?: number, cause?: "stalled" }) => void} end
 */

/**
 * @typedef {object} Channel
 * @property {(now: number) => void} update Catches up with `items` and `token`. Called at least once a second.
 * @property {() => void} probe Makes the gateway answer now.
 * @property {() => boolean} [lacksItems] Whether the gateway has refused to follow some of `items`.
 */

/** @param {Item[]} items */
export function idsByKind(items) {
  /** @param {Item["type"]} type */
  const ids = (type) => items.filter((item) => item.type === type).map((item) => item.id);
  return { auctions: ids("auction"), sales: ids("sale") };
}

/**
 * Sorted, so that clients with the same ids share a cached answer. Ids need no escaping.
 * @param {Item[]} items
 */
export function query(items) {
  const lists = Object.entries(idsByKind(items)).filter(([, ids]) => ids.length > 0);
  return lists.map(([kind, ids]) => `${kind}=${ids.sort().join(",")}`).join("&");
}

/**
 * @param {string} text
 * @returns {Message | undefined} Undefined for what cannot be a message, which is passed over like an unknown type.
 */
export function parseMessage(text) {
  try {
    const message = JSON.parse(text);
    return typeof message.type === "string" ? message : undefined;
  } catch {
    return undefined;
  }
}
