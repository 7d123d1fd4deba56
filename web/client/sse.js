import { retryAfterMs } from "./backoff.js";
import { parseMessage, query } from "./channel.js";
import { EventStreamParser } from "./event-stream.js";

/** @import { Channel, Context } from "./channel.js" */

/** A stream's ids and token are fixed, so a change means a new request. A scrolling page gets one this often. */
const REOPEN_EVERY_MS = 700;

/** A gateway writes whole events. Half of one that stays half is the edge of some proxy's buffer. */
const REST_OF_EVENT_WITHIN_MS = 4000;

/**
 * Built on `fetch`, because `EventSource` can neither send a token nor read `Retry-After`.
 * @param {Context} context
 * @returns {Channel}
 */
export function openSse(context) {
  let request = new AbortController();
  let [items, token] = [context.items(), context.token()];
  let openedAt = 0;
  let stalledAt = Infinity;

  function open() {
    request.abort();
    request = new AbortController();
    [items, token] = [context.items(), context.token()];
    [openedAt, stalledAt] = [performance.now(), Infinity];
    context.expectAnswer();
    const { signal } = request;
    read(signal).catch(() => signal.aborted || context.end());
  }

  /** @param {AbortSignal} signal */
  async function read(signal) {
    const headers = { accept: "text/event-stream", ...(token && { authorization: `Bearer ${token}` }) };
    const response = await fetch(`${context.url}/v1/sse?${query(items)}`, { headers, signal, cache: "no-store" });
    if (!response.ok || !response.body) {
      return context.end({ retryAfterMs: retryAfterMs(response.headers, context.time.now()) });
    }
    const [reader, decoder, parser] = [response.body.getReader(), new TextDecoder(), new EventStreamParser()];
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      for (const message of parser.push(decoder.decode(chunk.value, { stream: true })).map(parseMessage)) {
        if (message) context.receive(message, message.type === "hello" ? openedAt : undefined);
        if (message?.type === "hello" && context.time.isRough) void context.time.sync();
      }
      stalledAt = parser.isMidEvent ? performance.now() + REST_OF_EVENT_WITHIN_MS : Infinity;
    }
    if (!signal.aborted) context.end();
  }

  context.signal.addEventListener("abort", () => request.abort());
  open();
  return {
    update(now) {
      // A token that the gateway has dropped needs no new request; the next one does.
      if (!context.token()) token = undefined;
      const changed = items !== context.items() || token !== context.token();
      if (now >= stalledAt) context.end({ cause: "stalled" });
      else if (changed && now - openedAt >= REOPEN_EVERY_MS) open();
    },
    probe: open,
  };
}
