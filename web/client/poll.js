import { retryAfterMs } from "./backoff.js";
import { query } from "./channel.js";

/** @import { Channel, Context, Item } from "./channel.js" */
/** @import { State } from "./types.js" */

const EVERY_MS = 2500;
const SOONEST_MS = 700;
const SYNC_CLOCK_EVERY_MS = 300_000;

/** Keeps a URL within the 8 KiB that proxies take. */
const IDS_PER_REQUEST = 100;

/**
 * Speaks for the gateway: each answer becomes its states and a `hello`.
 * @param {Context} context
 * @returns {Channel}
 */
export function openPoll(context) {
  let items = context.items();
  let [polledAt, dueAt, syncAt] = [0, 0, 0];
  let busy = false;
  /** @type {WeakSet<Item>} */
  const reportedMissing = new WeakSet();

  /** @param {Item[]} batch */
  async function pollBatch(batch) {
    // A browser adds If-None-Match and turns a 304 into the body that it kept.
    const response = await fetch(`${context.url}/v1/poll?${query(batch)}`, {
      signal: context.signal,
      cache: "no-cache",
    });
    if (!response.ok) context.end({ retryAfterMs: retryAfterMs(response.headers, context.time.now()) });
    /** @type {{ items: State[], live: boolean }} */
    const answer = await response.json();
    for (const state of answer.items) context.receive(state);
    for (const item of batch) {
      const found = answer.items.some((state) => state.type === item.type && state.id === item.id);
      if (found || !answer.live || reportedMissing.has(item)) continue;
      reportedMissing.add(item);
      context.receive({
        type: "error",
        code: "unknown_id",
        detail: `there is no ${item.type} ${item.id}`,
        id: item.id,
      });
    }
    return answer.live;
  }

  /** @param {number} now */
  async function poll(now) {
    [items, polledAt, dueAt] = [context.items(), now, now + EVERY_MS * (0.8 + Math.random() * 0.4)];
    if (now >= syncAt) {
      syncAt = now + SYNC_CLOCK_EVERY_MS;
      await context.time.sync();
    }
    let live = true;
    for (let start = 0; start === 0 || start < items.length; start += IDS_PER_REQUEST) {
      live = (await pollBatch(items.slice(start, start + IDS_PER_REQUEST))) && live;
    }
    context.receive({ type: "hello", heartbeat_ms: 2 * EVERY_MS, live });
  }

  /** @param {number} now */
  function update(now) {
    if (busy || now < (items === context.items() ? dueAt : polledAt + SOONEST_MS)) return;
    busy = true;
    poll(now).then(
      () => (busy = false),
      () => context.end(),
    );
  }

  return { update, probe: () => (dueAt = syncAt = 0) };
}
