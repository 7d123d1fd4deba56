import { Ladder } from "./ladder.js";
import { openPoll } from "./poll.js";
import { Pulse } from "./pulse.js";
import { openSse } from "./sse.js";
import { openWebSocket } from "./websocket.js";

/** @import { Channel, Context } from "./channel.js" */
/** @import { Message, Status, Transport } from "./types.js" */

const OPENERS = { websocket: openWebSocket, sse: openSse, poll: openPoll };

/** How long a link with no connection is `connecting` before it is `stale`. */
const STALE_AFTER_MS = 5000;

/** @typedef {{ channel?: Channel, pulse: Pulse, closer: AbortController, moveAt: number }} Connection */

/** @typedef {Pick<Context, "url" | "time" | "WebSocket" | "items" | "token">} Shared */

/** Keeps a connection to the gateway: runs what the ladder plans, and tells it how each connection fared. */
export class Link {
  /** @type {Map<Transport, Connection>} */
  #connections = new Map();
  #ladder;
  #shared;
  #events;
  /** @type {number | undefined} */
  #lostAt;

  /**
   * @param {Transport[]} transports
   * @param {Shared} shared
   * @param {{ message: (message: Message) => void, ended: () => void }} events
   */
  constructor(transports, shared, events) {
    this.#ladder = new Ladder(transports);
    this.#shared = shared;
    this.#events = events;
  }

  get transport() {
    return this.#ladder.current;
  }

  /**
   * @param {number} now
   * @returns {Status}
   */
  status(now) {
    const { pulse, channel } = (this.transport && this.#connections.get(this.transport)) ?? {};
    if (!pulse) return now - (this.#lostAt ?? now) < STALE_AFTER_MS ? "connecting" : "stale";
    if (!pulse.live || pulse.suspect || channel?.lacksItems?.()) return "stale";
    return this.transport === "poll" ? "polling" : "live";
  }

  /**
   * @param {number} now
   * @returns {number} When to step again.
   */
  step(now) {
    for (const [transport, { pulse, moveAt }] of this.#connections) {
      if (now >= moveAt) this.#end(transport);
      else if (now >= pulse.deadAt) this.#end(transport, { cause: "stalled" });
    }
    const { run, wakeAt } = this.#ladder.plan(now);
    for (const transport of this.#connections.keys()) if (!run.includes(transport)) this.#close(transport);
    for (const transport of run) (this.#connections.get(transport) ?? this.#open(transport, now)).channel?.update(now);
    this.#lostAt = this.transport ? undefined : (this.#lostAt ?? now);
    const deadlines = Array.from(this.#connections.values(), ({ pulse, moveAt }) => Math.min(pulse.deadAt, moveAt));
    return Math.min(wakeAt, ...deadlines);
  }

  /**
   * Something happened that a connection may not have survived.
   * @param {{ suspect: boolean }} doubt Whether to distrust the prices meanwhile.
   */
  probe({ suspect }) {
    this.#ladder.hurry();
    for (const { pulse, channel } of this.#connections.values()) {
      pulse.suspect ||= suspect;
      channel?.probe();
    }
  }

  stop() {
    for (const transport of this.#connections.keys()) this.#close(transport);
    this.#ladder.rest();
    this.#lostAt = undefined;
  }

  /**
   * @param {Transport} transport
   * @param {number} now
   */
  #open(transport, now) {
    /** @type {Connection} */
    const connection = { pulse: new Pulse(now), closer: new AbortController(), moveAt: Infinity };
    const { signal } = connection.closer;
    this.#connections.set(transport, connection);
    try {
      connection.channel = OPENERS[transport]({
        ...this.#shared,
        signal,
        receive: (message, askedAt) => signal.aborted || this.#receive(transport, connection, message, askedAt),
        expectAnswer: () => connection.pulse.expectAnswer(performance.now()),
        end: (how) => signal.aborted || this.#end(transport, how),
      });
    } catch {
      // A WebSocket's constructor throws where the page's policy forbids it.
      this.#end(transport);
    }
    return connection;
  }

  /**
   * @param {Transport} transport
   * @param {Connection} connection
   * @param {Message} message
   * @param {number} [askedAt]
   */
  #receive(transport, connection, message, askedAt) {
    const now = performance.now();
    connection.pulse.heard(message, now);
    if (connection.pulse.isGreeted) this.#ladder.heard(transport, now);
    if ("server_time" in message && message.server_time) this.#shared.time.learn(message.server_time, askedAt);
    if (message.type === "reconnect") connection.moveAt = now + (message.after_ms || 0);
    this.#events.message(message);
  }

  /**
   * @param {Transport} transport
   * @param {Parameters<Context["end"]>[0]} [how]
   */
  #end(transport, how) {
    const now = performance.now();
    const moveAt = this.#connections.get(transport)?.moveAt ?? Infinity;
    this.#close(transport);
    this.#ladder.ended(transport, now, moveAt < Infinity ? { cause: "moved", retryAfterMs: moveAt - now } : how);
    this.#events.ended();
  }

  /** @param {Transport} transport */
  #close(transport) {
    this.#connections.get(transport)?.closer.abort();
    this.#connections.delete(transport);
  }
}
