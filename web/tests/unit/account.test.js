import assert from "node:assert/strict";
import { test } from "node:test";
import { OutcomeUnknown } from "../../client/outcry.js";
import { World, auction } from "./world.js";

const page = (...items) => Response.json({ items, next: null });

for (const transport of ["websocket", "sse"]) {
  test(`over ${transport}, a token is renewed before it expires`, async (t) => {
    const expiries = [];
    const getToken = () => String(expiries.push(world.now + 120_000));
    const world = new World(t, { getToken, transports: [transport] });
    world.expiryOf = (token) => expiries[token - 1];
    world.watch();
    for (let second = 0; second < 400; second++) {
      await world.pass(1000);
      assert.ok(expiries.at(-1) > world.now + 20_000 && world.outcry.status === "live");
    }
    assert.equal(expiries.length, 5);
    assert.equal(world.attempts.length, transport === "sse" ? 6 : 1);
  });
}

for (const [fault, getToken] of Object.entries({
  "gives the same expired token": () => "old",
  "gives new expired tokens": () => String(Math.random()),
  "gives nothing": () => null,
  throws: () => Promise.reject(new Error("signed out")),
})) {
  test(`a getToken that ${fault} is asked less and less, and the connection stays`, async (t) => {
    const asked = t.mock.fn(getToken);
    const world = new World(t, { getToken: asked });
    world.expiryOf = () => 0;
    world.watch();
    await world.pass(120_000);
    assert.deepEqual([world.attempts.length, world.outcry.status], [1, "live"]);
    assert.ok(asked.mock.callCount() >= 5 && asked.mock.callCount() <= 10, `${asked.mock.callCount()} calls`);
  });
}

test("a token that the app keeps until it expires is replaced afterwards", async (t) => {
  const world = new World(t, { getToken: () => (world.now < expiry ? "first" : "second") });
  const expiry = world.now + 60_000;
  world.expiryOf = (token) => (token === "first" ? expiry : expiry + 3_600_000);
  world.watch();
  await world.pass(60_000);
  world.tell({ type: "error", code: "token_expired", detail: "too old" });
  await world.pass(2000);
  assert.deepEqual(new Set(world.received.flatMap(({ token }) => token ?? [])), new Set(["first", "second"]));
});

test("standings are reread after each kind of gap, and an old event changes nothing", async (t) => {
  const world = new World(t, { getToken: () => "token" });
  let version = 0;
  const standingAt = (version) => (version % 2 ? "leading" : "outbid");
  world.api = () => page({ id: "other", version, standing: standingAt(version), alias: "bidder-1" });
  const heard = [];
  world.outcry.onStanding((standing) => heard.push(standing.version));
  const gaps = [
    () => {},
    () => world.cut(),
    () => world.tell({ type: "authenticated", expires_at: "2031-01-01T00:00:00Z" }),
    () => world.tell({ type: "heartbeat", live: false }),
  ];
  for (const gap of gaps) {
    version++;
    gap();
    await world.pass(30_000);
  }
  world.tell({ type: "standing", id: "other", version: 3, standing: "leading" });
  await world.pass(1000);
  assert.deepEqual(heard, [1, 2, 3, 4]);
});

test("a standing follows the public state when its private event is lost", async (t) => {
  const world = new World(t, { getToken: () => "token" });
  world.api = () => page({ id: "lot", version: 1, standing: "leading", alias: "bidder-1" });
  const heard = [];
  world.outcry.onStanding(({ standing }) => heard.push(standing));
  world.watch();
  let version = 1;
  for (const change of [
    { leader: "bidder-2" },
    { leader: "bidder-1" },
    { leader: "bidder-1", status: "reserve_not_met" },
  ]) {
    await world.pass(3000);
    world.publish(auction(++version, change));
  }
  await world.pass(100);
  assert.deepEqual(heard, ["leading", "outbid", "leading", "lost"]);
});

test("an order is read until it settles, though no event comes", async (t) => {
  const world = new World(t, { getToken: () => "token" });
  const heard = [];
  world.outcry.onOrder(({ status }) => heard.push(status));
  await world.pass(5000);
  const order = { id: "order", version: 1, status: "pending" };
  world.api = ({ body }) => Response.json(body ? order : { ...order, version: 2, status: "confirmed" });
  await world.outcry.buy("drop");
  await world.pass(5000);
  const calls = world.calls.length;
  await world.pass(30_000);
  assert.deepEqual([heard, world.calls.length], [["pending", "confirmed"], calls]);
});

test("orders still arrive when the gateway refuses the token and the person is no buyer", async (t) => {
  const world = new World(t, { getToken: () => "token" });
  world.expiryOf = () => 0;
  const orders = [];
  world.api = ({ path }) =>
    path === "/v1/orders" ? page(...orders) : Response.json({ code: "forbidden" }, { status: 403 });
  const heard = [];
  world.outcry.onStanding(() => {});
  world.outcry.onOrder(({ id }) => heard.push(id));
  await world.pass(200_000);
  orders.push({ id: "late", version: 1, status: "confirmed" });
  await world.pass(17_000);
  assert.deepEqual(heard, ["late"]);
});

test("a getToken that throws at once does not hide a bid's unknown outcome", async (t) => {
  const getToken = ({ refresh }) => (refresh ? assert.fail("signed out") : "token");
  const world = new World(t, { getToken });
  world.api = (_, number) => Response.json({}, { status: number === 1 ? 502 : 401 });
  const bid = assert.rejects(world.outcry.bid("lot", 200), OutcomeUnknown);
  await world.pass(5000);
  await bid;
});
