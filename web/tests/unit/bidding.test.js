import assert from "node:assert/strict";
import { test } from "node:test";
import { BidRefused, OutcomeUnknown } from "../../client/outcry.js";
import { World, auction } from "./world.js";

const accepted = () =>
  Response.json(
    { outcome: "leading", alias: "bidder-1", auction: auction(2, { leader: "bidder-1" }) },
    { status: 201 },
  );
const problem = (status, code, more, headers) => Response.json({ code, detail: code, ...more }, { status, headers });
const lost = () => Promise.reject(new TypeError("fetch failed"));
const header = (world, name) => world.calls.map(({ headers }) => headers.get(name));

/** Scripts the API's answers, the last for ever, and gives what the bid came to. */
async function bid(world, answers, options) {
  world.calls = [];
  world.api = (_, count) => answers[Math.min(count, answers.length) - 1]();
  const result = world.outcry.bid("lot", 500, options).catch((error) => error);
  await world.pass(21_000);
  return result;
}

test("a bid keeps its key through lost answers, a 502 and a Retry-After, and the next bid has another", async (t) => {
  const world = new World(t, { getToken: () => "token" });
  const seen = world.watch();
  const busy = () => problem(429, "rate_limited", {}, { "retry-after": "7" });
  const answer = await bid(world, [lost, () => new Response("<html>", { status: 502 }), busy, accepted]);
  assert.deepEqual([answer.outcome, seen.at(-1).version], ["leading", 2]);
  assert.ok(world.calls[3].at - world.calls[2].at >= 7000);
  const [key, ...others] = new Set(header(world, "idempotency-key"));
  assert.deepEqual(others, []);
  await bid(world, [accepted]);
  assert.notEqual(header(world, "idempotency-key")[0], key);
});

test("a refusal is typed, final, and carries the next valid amount if there is one", async (t) => {
  const world = new World(t);
  for (const [status, code, next] of [
    [422, "bid_too_low", 800],
    [422, "off_increment", 800],
    [409, "bid_conflict", 800],
    [409, "auction_not_live", null],
    [409, "already_highest_bidder", null],
  ]) {
    const error = await bid(world, [lost, () => problem(status, code, { auction: auction(7) })]);
    assert.ok(error instanceof BidRefused);
    assert.deepEqual([error.code, error.nextAmount, world.calls.length], [code, next, 2]);
  }
  await assert.rejects(world.outcry.bid("lot", 149.5), /whole number/);
});

test("a bid that may have counted is never called refused, and can be sent again", async (t) => {
  const world = new World(t, { getToken: () => "token" });
  for (const last of [lost, () => problem(429, "rate_limited"), () => problem(401, "unauthenticated")]) {
    const error = await bid(world, [lost, last]);
    assert.ok(error instanceof OutcomeUnknown);
    await bid(world, [accepted], { idempotencyKey: error.idempotencyKey });
    assert.deepEqual(header(world, "idempotency-key"), [error.idempotencyKey]);
  }
  assert.equal((await bid(world, [() => problem(429, "rate_limited")])).code, "rate_limited");
});

test("a refused token is refreshed once", async (t) => {
  const world = new World(t, { getToken: ({ refresh }) => (refresh ? "new" : "old") });
  const error = await bid(world, [() => problem(401, "unauthenticated")]);
  assert.deepEqual([error.code, header(world, "authorization")], ["unauthenticated", ["Bearer old", "Bearer new"]]);
});

test("a write with no key is sent once", async (t) => {
  const world = new World(t);
  world.api = lost;
  await assert.rejects(world.outcry.request("POST", "/v1/auctions/lot/extend"), { code: "unreachable" });
  assert.equal(world.calls.length, 1);
});
