/** A scripted gateway and bid API on a virtual clock, for faults that real servers do not show on demand. */

import { setImmediate } from "node:timers/promises";
import { Outcry } from "../../client/outcry.js";

const EPOCH = Date.parse("2030-01-02T10:00:00Z");
const HEARTBEAT_MS = 25_000;
const STEP_MS = 50;

export const iso = (ms) => new Date(ms).toISOString();

export function seeded(seed) {
  return () => (seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
}

export function auction(version, more) {
  const state = { type: "auction", id: "lot", version, status: "open", currency: "USD", price: 100 * version };
  return { ...state, minimum_bid: state.price + 100, leader: null, ends_at: iso(EPOCH + 86_400_000), ...more };
}

export class World {
  /** How each transport is treated: "ok", "refuse", "silent", "kill" (just after the hello), or a function that gives a Response. */
  modes = { websocket: "ok", sse: "ok", poll: "ok" };
  states = new Map([["lot", auction(1)]]);
  /** Each attempt to reach the gateway, each WebSocket message, and each call to the API. */
  attempts = [];
  received = [];
  calls = [];
  streams = new Set();
  api = () => Response.json({ items: [], next: null });
  expiryOf = () => this.now + 3_600_000;
  live = true;
  isFull = false;
  now = EPOCH;
  monotonic = 1000;
  wallOffset = 0;
  #timers;

  constructor(t, options) {
    this.#timers = t.mock.timers;
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const replace = (object, name, value) => {
      const original = object[name];
      object[name] = value;
      t.after(() => (object[name] = original));
    };
    replace(performance, "now", () => this.monotonic);
    replace(Date, "now", () => this.now + this.wallOffset);
    replace(Math, "random", seeded(1));
    replace(globalThis, "fetch", (url, request) => this.#fetch(new URL(url), request));
    const WebSocket = this.#webSocketClass();
    this.outcry = new Outcry({ gatewayUrl: "http://gateway.test/", apiUrl: "http://api.test", WebSocket, ...options });
    t.after(() => this.outcry.close());
  }

  watch(id = "lot") {
    const seen = [];
    this.stop = this.outcry.watch(id, (state) => seen.push(state));
    return seen;
  }

  async pass(ms) {
    for (let passed = 0; passed < ms; passed += STEP_MS) {
      await setImmediate();
      this.now += STEP_MS;
      this.monotonic += STEP_MS;
      for (const stream of this.streams) if (this.now - stream.wroteAt >= HEARTBEAT_MS) this.#beat(stream);
      this.#timers.tick(STEP_MS);
    }
    await setImmediate();
  }

  publish(state) {
    this.states.set(state.id, state);
    for (const stream of this.streams) if (stream.ids.has(state.id)) stream.send(state);
  }

  tell(message) {
    for (const stream of this.streams) stream.send(message);
  }

  /** Open streams stay open and carry nothing more. */
  strand() {
    this.streams.clear();
  }

  cut() {
    for (const stream of this.streams) stream.hangUp();
    this.strand();
  }

  count(transport) {
    return this.attempts.filter((attempt) => attempt.transport === transport).length;
  }

  #attempt(transport) {
    this.attempts.push({ transport, at: this.now });
    return this.modes[transport];
  }

  #beat(stream, type = "heartbeat") {
    stream.send({ type, server_time: iso(this.now), heartbeat_ms: HEARTBEAT_MS, live: this.live });
  }

  #greet(write, hangUp) {
    const stream = { ids: new Set(), write, hangUp };
    stream.send = (message) => {
      stream.wroteAt = this.now;
      write(JSON.stringify(message));
    };
    this.streams.add(stream);
    this.#beat(stream, "hello");
    return stream;
  }

  #obey(stream, { type, auctions = [], sales = [], token }) {
    if (!this.streams.has(stream)) return;
    for (const id of [...auctions, ...sales]) {
      if (type === "subscribe" && this.isFull) {
        stream.send({ type: "error", code: "too_many_ids", detail: "full", id });
        continue;
      }
      stream.ids[type === "subscribe" ? "add" : "delete"](id);
      if (type === "subscribe" && this.states.has(id)) stream.send(this.states.get(id));
    }
    if (type === "ping") this.#beat(stream);
    if (type !== "auth") return;
    const expiry = this.expiryOf(token);
    const refusal = { type: "error", code: "token_expired", detail: "too old" };
    stream.send(expiry > this.now ? { type: "authenticated", expires_at: iso(expiry) } : refusal);
  }

  #webSocketClass() {
    const world = this;
    return class {
      OPEN = 1;
      constructor() {
        const mode = world.#attempt("websocket");
        queueMicrotask(() => {
          if (mode === "refuse") this.onclose();
          if (mode !== "ok" && mode !== "kill") return;
          this.readyState = this.OPEN;
          const write = (data) => queueMicrotask(() => this.onmessage({ data }));
          this.stream = world.#greet(write, () => queueMicrotask(() => this.onclose()));
          this.onopen();
          if (mode === "kill") this.stream.hangUp();
        });
      }
      send(text) {
        world.received.push(JSON.parse(text));
        world.#obey(this.stream, JSON.parse(text));
      }
      close() {
        world.streams.delete(this.stream);
      }
    };
  }

  async #fetch(url, request) {
    if (url.host === "api.test") {
      const call = { path: url.pathname, headers: request.headers, body: request.body, at: this.now };
      return this.api(call, this.calls.push(call));
    }
    if (url.pathname === "/v1/time") return Response.json({ now: iso(this.now) });
    const transport = url.pathname.slice("/v1/".length);
    const mode = this.#attempt(transport);
    if (typeof mode === "function") return mode();
    if (mode === "refuse") return new Response("<h1>Bad Gateway</h1>", { status: 502 });
    if (mode === "silent") return new Response(new ReadableStream());
    const auctions = url.searchParams.get("auctions")?.split(",") ?? [];
    if (transport === "poll") {
      return Response.json({ items: auctions.flatMap((id) => this.states.get(id) ?? []), live: this.live });
    }
    const start = (body) => {
      const write = (data, end = "\n\n") => body.enqueue(Buffer.from(`data: ${data}${end}`));
      const stream = this.#greet(write, () => body.close());
      request.signal.addEventListener("abort", () => this.streams.delete(stream));
      this.#obey(stream, { type: "subscribe", auctions });
      const token = request.headers.authorization?.slice("Bearer ".length);
      if (token) this.#obey(stream, { type: "auth", token });
    };
    return new Response(new ReadableStream({ start }));
  }
}
