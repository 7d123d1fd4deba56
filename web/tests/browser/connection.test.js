import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { startProxy } from "./proxy.js";
import { Site, bid, enter, eventually, listen, shows } from "./site.js";

const site = new Site();
before(() => site.start());
after(() => site.stop());

const transport = (page) => page.evaluate(async () => (await import("/pages/common/connection.js")).outcry.transport);

test("the countdown is right on a clock that is five minutes off, and after it jumps", async (t) => {
  const page = await site.visitor(t);
  await page.addInitScript(() => {
    const now = Date.now;
    globalThis.skew = 300_000;
    Date.now = () => now() + globalThis.skew;
  });
  const endsAt = Date.now() + 1_800_000;
  await page.goto(`${site.url}/lots/${await site.lot({ ends_at: new Date(endsAt) })}`);
  for (const skew of [300_000, -3_600_000]) {
    await page.evaluate((skew) => (globalThis.skew = skew), skew);
    const shown = await page.locator("#countdown", { hasText: ":" }).textContent();
    const next = await page.locator("#countdown", { hasNotText: shown }).textContent();
    const [minutes, seconds] = next.split(":").map(Number);
    assert.ok(Math.abs((minutes * 60 + seconds) * 1000 - (endsAt - Date.now())) < 20_000, next);
    await shows(page, "#connection", "Live");
  }
});

test("a proxy that kills sockets and buffers SSE is polled through, and left when it mends", async (t) => {
  const proxy = await startProxy(t, site.port, { websocket: "kill", sse: "buffer" });
  const [page, id] = [await site.visitor(t), await site.lot({})];
  await page.goto(`${proxy.url}/lots/${id}`);
  await shows(page, "#connection", "Polling");
  await (await site.client("ben")).bid(id, 20_000);
  await shows(page, "#bid-count", "1 bid");
  proxy.websocket = "pass";
  await shows(page, "#connection", "Live");
  assert.equal(await transport(page), "websocket");
});

test("a socket that died unseen is questioned when the tab comes back", async (t) => {
  const proxy = await startProxy(t, site.port);
  const [page, id] = [await site.visitor(t), await site.lot({})];
  const pings = [];
  page.on("websocket", (socket) =>
    socket.on("framesent", ({ payload }) => payload.includes("ping") && pings.push(socket)),
  );
  await page.goto(`${proxy.url}/lots/${id}`);
  await eventually("the socket's probation", () => pings.length === 2);
  await shows(page, "#connection", "Live");
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 500)));
  proxy.strand();
  await (await site.client("ben")).bid(id, 20_000);
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await shows(page, "#bid-count", "1 bid");
  assert.equal(pings[2], pings[0]);
});

test("a bid whose answer is lost counts once", async (t) => {
  const proxy = await startProxy(t, site.port, { loseAnswerTo: /^POST .*\/bids/ });
  const [page, id] = [await site.visitor(t), await site.lot({})];
  await enter(page, `${proxy.url}/lots/${id}`, "Ada");
  const replay = page.waitForResponse((response) => response.headers()["idempotent-replayed"] === "true");
  await bid(page, "120");
  await replay;
  await shows(page, "#standing", "You lead.");
  assert.equal((await site.staff.request("GET", `/v1/auctions/${id}`)).bid_count, 1);
});

test("a suggested bid that got no answer is offered again unchanged, though it raised the minimum", async (t) => {
  const [page, id] = [await site.visitor(t), await site.lot({})];
  await enter(page, `${site.url}/lots/${id}`, "Ada");
  await shows(page, "#connection", "Live");
  const suggested = await page.inputValue("#amount");
  const headers = { "retry-after": "60" };
  const loseAnswer = (route) => route.fetch().then(() => route.fulfill({ status: 503, headers, body: "{}" }));
  await page.route("**/bids", loseAnswer, { times: 1 });
  await page.click("#place");
  await shows(page, "#refusal", "No answer came");
  await shows(page, "#bid-count", "1 bid");
  assert.equal(await page.inputValue("#amount"), suggested);
  const replay = page.waitForResponse((response) => response.headers()["idempotent-replayed"] === "true");
  await page.click("#place");
  await replay;
});

test("a page on another origin watches and bids, over each transport", async (t) => {
  const shop = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end("<title>Shop</title>"),
  );
  t.after(() => shop.close());
  const page = await site.visitor(t);
  await page.goto(`http://127.0.0.1:${await listen(shop)}`);
  for (const transport of ["websocket", "sse", "poll"]) {
    const given = { url: site.url, id: await site.lot({}), token: await site.token("ada"), transport };
    await page.evaluate(async ({ url, id, token, transport }) => {
      const { Outcry } = await import(`${url}/client/outcry.js`);
      globalThis.outcry?.close();
      const outcry = new Outcry({ gatewayUrl: url, apiUrl: url, getToken: () => token, transports: [transport] });
      Object.assign(globalThis, { outcry, seen: {} });
      outcry.watch(id, ({ price }) => (globalThis.seen.price = price));
      outcry.onStanding((news) => news.id === id && (globalThis.seen.standing = news.standing));
      globalThis.seen.next = await outcry.bid(id, 1).catch((refusal) => refusal.nextAmount);
      await outcry.bid(id, 12_000);
    }, given);
    await (await site.client("ben")).bid(given.id, 20_000);
    await page.waitForFunction(() => globalThis.seen.price === 12_500);
    assert.deepEqual(await page.evaluate(() => globalThis.seen), { price: 12_500, standing: "outbid", next: 10_000 });
  }
});

test("the client in Node follows a lot, and hears of an id that does not exist", async (t) => {
  const [outcry, id] = [await site.client("ada"), await site.lot({})];
  t.after(() => outcry.close());
  const seen = {};
  outcry.onError((error) => (seen.error = `${error.code} ${error.id}`));
  outcry.watch(id, (state) => (seen.bids = state.bid_count));
  outcry.watch("nothing", assert.fail);
  await (await site.client("ben")).bid(id, 20_000);
  await eventually("the bid and the error", () => seen.bids === 1 && seen.error === "unknown_id nothing");
});

test("a page comes through a restart of the gateway", async (t) => {
  const proxy = await startProxy(t, site.port);
  const [page, id] = [await site.visitor(t), await site.lot({})];
  await enter(page, `${proxy.url}/lots/${id}`, "Ada");
  await bid(page, "120");
  await shows(page, "#standing", "You lead.");
  await site.stopServer();
  await shows(page, "#connection", "Prices may be old");
  await site.startServer();
  await (await site.client("ben")).bid(id, 20_000);
  await Promise.all([
    shows(page, "#connection", "Live"),
    shows(page, "#price", "$125.00"),
    shows(page, "#standing", "outbid"),
  ]);
});
