import assert from "node:assert/strict";
import { test } from "node:test";
import { retryAfterMs } from "../../client/backoff.js";
import { ServerClock } from "../../client/clock.js";
import { EventStreamParser } from "../../client/event-stream.js";
import { Ladder } from "../../client/ladder.js";
import { duration } from "../../pages/common/words.js";
import { seeded } from "./world.js";

test("the clock is corrected for the round trip, and a slow trip does not spoil it", () => {
  const clock = new ServerClock();
  clock.learn(50_400, 800, 0);
  assert.equal(clock.read(800), 50_800);
  clock.learn(51_020, 1040, 1000);
  clock.learn(52_100, 6000, 2000);
  clock.learn(57_000, 9000);
  assert.ok(Math.abs(clock.read(9000) - 59_000) < 1);
});

test("the clock stays within its own error through uneven trips and drift", () => {
  const [random, clock] = [seeded(3), new ServerClock()];
  const server = (now) => 1e12 + now * 1.00005;
  for (let now = 0; now < 86_400_000; now += random() * 600_000) {
    const [out, back] = [random() ** 4 * 3000, random() ** 4 * 3000];
    clock.learn(server(now + out), now + out + back, now);
    now += out + back;
    assert.ok(Math.abs(clock.read(now) - server(now)) <= clock.errorMs + 1);
  }
});

test("a crowd that one gateway drops comes back spread out", () => {
  const random = seeded(5);
  const crowd = new Map();
  for (let client = 0; client < 1000; client++) {
    const ladder = new Ladder(["websocket", "sse", "poll"], random);
    ladder.plan(0);
    ladder.heard("websocket", 0);
    ladder.ended("websocket", 60_000);
    const tenth = Math.floor(ladder.plan(60_000).wakeAt / 100);
    crowd.set(tenth, (crowd.get(tenth) ?? 0) + 1);
  }
  assert.ok(Math.max(...crowd.values()) < 100);
});

test("events read the same wherever the stream is cut", () => {
  const stream = ': pad\n\nretry: 5\ndata: {"a":"\u2028"}\n\ndata:b\r\ndata: c\r\n\r\n';
  for (let cut = 0; cut <= stream.length; cut++) {
    const parser = new EventStreamParser();
    const events = [...parser.push(stream.slice(0, cut)), ...parser.push(stream.slice(cut))];
    assert.deepEqual([events, parser.isMidEvent], [['{"a":"\u2028"}', "b\nc"], false]);
  }
});

test("Retry-After is seconds or a date", () => {
  const wait = (value) => retryAfterMs(new Headers({ "retry-after": value }), Date.parse("2030-01-02T10:00:00Z"));
  assert.deepEqual(["3", "Wed, 02 Jan 2030 10:00:09 GMT", "soon", "-1"].map(wait), [3000, 9000, 0, 0]);
});

test("a countdown rounds up", () => {
  assert.deepEqual([1, 59_001, 3_599_000, 3_900_000, 90_000_000].map(duration), [
    "0:01",
    "1:00",
    "59:59",
    "1h 05m",
    "1d 1h",
  ]);
});
