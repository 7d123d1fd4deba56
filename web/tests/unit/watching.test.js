import assert from "node:assert/strict";
import { test } from "node:test";
import { Outcry } from "../../client/outcry.js";
import { World, auction, iso } from "./world.js";

const versions = (seen) => seen.map(({ version }) => version);

test("repeats, late messages, rubbish and unknown types do no harm", async (t) => {
  const world = new World(t);
  const seen = world.watch();
  await world.pass(100);
  for (const stream of world.streams) for (const text of ["{", "null", "7"]) stream.write(text);
  for (const message of [auction(3), auction(3), auction(2), { type: "novelty" }, auction(4)]) world.tell(message);
  await world.pass(100);
  assert.deepEqual(versions(seen), [1, 3, 4]);
  assert.equal(world.outcry.status, "live");
});

test("200 ids share one connection and two messages, and one more is refused", async (t) => {
  const world = new World(t);
  for (let n = 0; n < 200; n++) world.watch(`lot-${n}`);
  assert.throws(() => world.outcry.watch("one-more", () => {}), /up to 200/);
  assert.throws(() => world.outcry.watch("a,b", () => {}), /not an id/);
  await world.pass(500);
  assert.equal(world.attempts.length, 1);
  assert.deepEqual(
    world.received.map(({ type }) => type),
    ["subscribe", "ping"],
  );
  assert.equal(world.received[0].auctions.length, 200);
});

test("fast scrolling stays under the gateway's twenty messages a second", async (t) => {
  const world = new World(t);
  for (let n = 0; n < 200; n++) {
    const stop = world.stop;
    world.watch(`lot-${n}`);
    stop?.();
    await world.pass(50);
  }
  await world.pass(200);
  assert.ok(world.received.length < 200, `${world.received.length} messages in ten seconds`);
  assert.deepEqual([...[...world.streams][0].ids], ["lot-199"]);
});

test("an id that is stopped and watched again still gets its state, and the last stop hangs up", async (t) => {
  const world = new World(t);
  world.watch();
  for (const pause of [0, 50, 1000]) {
    await world.pass(500);
    world.stop();
    world.stop();
    if (pause) await world.pass(pause);
    const seen = world.watch();
    await world.pass(500);
    assert.deepEqual(versions(seen), [1]);
  }
  world.stop();
  await world.pass(500);
  assert.equal(world.streams.size, 0);
});

test("a listener that throws harms no other", async (t) => {
  const world = new World(t);
  const logged = t.mock.method(console, "error", () => {});
  world.outcry.watch("lot", () => assert.fail("a bug in the page"));
  const seen = world.watch();
  await world.pass(100);
  assert.deepEqual([versions(seen), logged.mock.callCount()], [[1], 1]);
});

test("the status goes by the server's clock until the server decides", async (t) => {
  const world = new World(t);
  world.wallOffset = 300_000;
  world.publish(auction(1, { status: "scheduled", starts_at: iso(world.now + 2000), ends_at: iso(world.now + 4000) }));
  const seen = world.watch();
  const statusAfter = async (ms) => (await world.pass(ms), seen.at(-1).status);
  assert.deepEqual([await statusAfter(1900), await statusAfter(200)], ["scheduled", "open"]);
  assert.deepEqual([await statusAfter(1800), await statusAfter(200)], ["open", "closing"]);
  world.publish(auction(2, { ends_at: iso(world.now + 1000) }));
  assert.deepEqual([await statusAfter(100), await statusAfter(60_000)], ["open", "closing"]);
  world.publish(auction(3, { status: "sold", ends_at: iso(world.now - 1000) }));
  assert.equal(await statusAfter(100), "sold");
});

for (const transport of ["websocket", "sse", "poll"]) {
  test(`over ${transport}, now() survives a wrong clock, a jump and a sleep`, async (t) => {
    const world = new World(t, { transports: [transport] });
    const isRight = () => assert.ok(Math.abs(world.outcry.now() - world.now) < 60);
    world.wallOffset = -300_000;
    world.watch();
    await world.pass(500);
    isRight();
    world.wallOffset = 3_600_000;
    isRight();
    await world.pass(3000);
    isRight();
    world.now += 600_000;
    await world.pass(3000);
    isRight();
  });

  test(`over ${transport}, the status is stale while the gateway cannot vouch for its prices`, async (t) => {
    const world = new World(t, { transports: [transport] });
    const statuses = [];
    world.outcry.onStatus((status) => statuses.push(status));
    world.watch();
    for (const live of [true, false, true]) {
      world.live = live;
      await world.pass(26_000);
    }
    const well = transport === "poll" ? "polling" : "live";
    assert.deepEqual(statuses, ["connecting", well, "stale", well]);
  });
}

test("a wrong option is named", () => {
  assert.throws(() => new Outcry({}), /gatewayUrl/);
  assert.throws(() => new Outcry({ gatewayUrl: "push.example.com" }), /gatewayUrl/);
  assert.throws(() => new Outcry({ gatewayUrl: "wss://push.test", transports: ["ws"] }), /transports/);
  assert.throws(() => new Outcry({ gatewayUrl: "wss://push.test", getToken: "ey" }), /getToken/);
});

test("an id that a full gateway refuses is stale, and is asked for until there is room", async (t) => {
  const world = new World(t);
  world.isFull = true;
  const seen = world.watch();
  await world.pass(20_000);
  assert.deepEqual([world.outcry.status, seen, world.attempts.length], ["stale", [], 1]);
  world.isFull = false;
  await world.pass(6000);
  assert.deepEqual([world.outcry.status, versions(seen)], ["live", [1]]);
});
