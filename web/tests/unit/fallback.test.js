import assert from "node:assert/strict";
import { test } from "node:test";
import { World, auction } from "./world.js";

const how = ({ outcry }) => `${outcry.status} over ${outcry.transport}`;

for (const [websocket, sse, expected] of [
  ["refuse", "ok", "live over sse"],
  ["silent", "ok", "live over sse"],
  ["kill", "ok", "live over sse"],
  ["refuse", "refuse", "polling over poll"],
  ["silent", "silent", "polling over poll"],
  ["kill", "silent", "polling over poll"],
]) {
  test(`WebSocket ${websocket} and SSE ${sse}: ${expected}, steadily, and back up afterwards`, async (t) => {
    const world = new World(t);
    Object.assign(world.modes, { websocket, sse });
    const seen = world.watch();
    await world.pass(4500);
    for (let version = 2; version < 40; version++) {
      assert.equal(how(world), expected);
      world.publish(auction(version));
      await world.pass(4000);
      assert.equal(seen.at(-1).version, version);
    }
    assert.ok(world.count("websocket") <= 10, `${world.count("websocket")} sockets`);

    Object.assign(world.modes, { websocket: "ok", sse: "ok" });
    await world.pass(80_000);
    assert.deepEqual([how(world), world.streams.size], ["live over websocket", 1]);
    const attempts = world.attempts.length;
    await world.pass(60_000);
    assert.equal(world.attempts.length, attempts);
  });
}

test("a proxy that lets SSE through in blocks is left for polling", async (t) => {
  const world = new World(t, { transports: ["sse", "poll"] });
  world.watch();
  await world.pass(1000);
  for (const stream of world.streams) stream.write('{"type":"auc', "");
  await world.pass(5500);
  assert.equal(how(world), "polling over poll");
});

test("an outage behind a 502 is stale, backs off, and ends on a WebSocket", async (t) => {
  const world = new World(t);
  const seen = world.watch();
  await world.pass(10_000);
  world.modes = { websocket: "refuse", sse: "refuse", poll: "refuse" };
  world.cut();
  await world.pass(1000);
  assert.equal(world.outcry.status, "connecting");
  await world.pass(60_000);
  assert.equal(world.outcry.status, "stale");
  assert.ok(world.count("poll") <= 14, `${world.count("poll")} rounds`);
  world.publish(auction(2));
  world.modes = { websocket: "ok", sse: "ok", poll: "ok" };
  await world.pass(10_000);
  assert.deepEqual([how(world), seen.at(-1).version], ["live over websocket", 2]);
});

test("Retry-After holds every transport back, and a full gateway is then polled", async (t) => {
  const world = new World(t);
  Object.assign(world.modes, {
    websocket: "refuse",
    sse: () => new Response(null, { status: 503, headers: { "retry-after": "20" } }),
  });
  world.watch();
  await world.pass(19_900);
  assert.equal(world.attempts.length, 2);
  await world.pass(6000);
  assert.equal(how(world), "polling over poll");
});

for (const gatewayHangsUpFirst of [false, true]) {
  test(`a reconnect is obeyed at its time${gatewayHangsUpFirst ? " though the gateway hangs up" : ""}`, async (t) => {
    const world = new World(t);
    world.watch();
    await world.pass(500);
    world.tell({ type: "reconnect", after_ms: 3000 });
    if (gatewayHangsUpFirst) world.cut();
    await world.pass(2950);
    assert.equal(world.attempts.length, 1);
    await world.pass(500);
    assert.deepEqual([how(world), world.attempts.length, world.streams.size], ["live over websocket", 2, 1]);
  });
}

for (const transport of ["websocket", "sse"]) {
  test(`a dead ${transport} that looks open is noticed by its silence, and sooner after a sleep`, async (t) => {
    const world = new World(t, { transports: [transport] });
    const seen = world.watch();
    await world.pass(10_000);
    world.strand();
    world.publish(auction(2));
    await world.pass(32_000);
    assert.equal(seen.at(-1).version, 2);

    await world.pass(10_000);
    const statuses = [];
    world.outcry.onStatus((status) => statuses.push(status));
    world.strand();
    world.publish(auction(3));
    world.now += 600_000;
    await world.pass(7000);
    assert.deepEqual([seen.at(-1).version, statuses[1], statuses.at(-1)], [3, "stale", "live"]);
  });
}
