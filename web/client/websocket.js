import { idsByKind, parseMessage } from "./channel.js";
import { PROBATION_MS } from "./ladder.js";

/** @import { Channel, Context, Item } from "./channel.js" */

/** A full gateway is asked this often for the ids that it refused. */
const ASK_AGAIN_MS = 5000;

/**
 * Ids go in messages, since 200 of them can make a URL longer than proxies take.
 * @param {Context} context
 * @returns {Channel}
 */
export function openWebSocket(context) {
  const socket = new context.WebSocket(`${context.url.replace(/^http/, "ws")}/v1/ws`);
  const openedAt = performance.now();
  /** @type {Item[]} */
  let followed = [];
  /** @type {Set<string>} */
  const refused = new Set();
  let askAgainAt = 0;
  const refusedItems = () => followed.filter((item) => refused.has(item.id));
  /** @type {string | undefined} */
  let sentToken;
  /** @type {number | undefined} */
  let pingedAt;
  /** One ping comes after the probation: its answer proves the socket, and times a trip that is clear of the page's load. */
  let proveAt = Infinity;

  const isOpen = () => socket.readyState === socket.OPEN;
  /** @param {object} message */
  const send = (message) => socket.send(JSON.stringify(message));

  /**
   * @param {"subscribe" | "unsubscribe"} type
   * @param {Item[]} these
   * @param {Item[]} except
   */
  function sendIds(type, these, except) {
    const items = these.filter((item) => !except.includes(item));
    if (items.length > 0) send({ type, ...idsByKind(items) });
  }

  function probe() {
    if (!isOpen() || pingedAt !== undefined) return;
    pingedAt = performance.now();
    context.expectAnswer();
    send({ type: "ping" });
  }

  /** @param {number} now */
  function update(now) {
    if (!isOpen()) return;
    const [items, token] = [context.items(), context.token()];
    if (items !== followed) {
      sendIds("unsubscribe", followed, items);
      sendIds("subscribe", items, followed);
      followed = items;
    }
    if (now >= askAgainAt) {
      askAgainAt = now + ASK_AGAIN_MS;
      sendIds("subscribe", refusedItems(), []);
    }
    if (token && token !== sentToken) send({ type: "auth", token });
    sentToken = token;
    if (now >= proveAt) {
      proveAt = Infinity;
      probe();
    }
  }

  socket.onopen = () => update(performance.now());
  socket.onmessage = ({ data }) => {
    const message = parseMessage(data);
    if (message?.type === "hello") {
      context.receive(message, openedAt);
      proveAt = performance.now() + PROBATION_MS;
      probe();
    } else if (message?.type === "heartbeat") {
      context.receive(message, pingedAt);
      pingedAt = undefined;
    } else if (message) {
      if ("id" in message && message.id && message.type !== "standing") {
        refused[message.type === "error" && message.code === "too_many_ids" ? "add" : "delete"](message.id);
      }
      context.receive(message);
    }
  };
  socket.onclose = socket.onerror = () => context.end();
  context.signal.addEventListener("abort", () => socket.close());
  return { update, probe, lacksItems: () => refusedItems().length > 0 };
}
