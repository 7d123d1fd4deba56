import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import axe from "axe-core";
import { Site, bid, enter, eventually, shows } from "./site.js";

const site = new Site({ lots: 600 });
before(() => site.start());
after(() => site.stop());

const choose = (page, name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click();

test("a catalogue of 600 follows only what is on the screen, over one socket", async (t) => {
  const id = await site.lot({ seconds: 30 * 86_400 });
  const page = await site.visitor(t);
  const [sockets, followed] = [[], new Set()];
  page.on("websocket", (socket) => {
    sockets.push(socket);
    socket.on("framesent", ({ payload }) => {
      const { type, auctions = [] } = JSON.parse(payload);
      for (const id of auctions) followed[type === "subscribe" ? "add" : "delete"](id);
    });
  });
  await page.goto(site.url);
  await shows(page, "#connection", "Live");
  assert.ok((await page.locator(".card").count()) > 590);
  assert.ok(followed.size > 0 && followed.size < 40 && !followed.has(id), `${followed.size} followed`);

  await page.locator(`[data-id=${id}]`).scrollIntoViewIfNeeded();
  await eventually("the last lot to be followed", () => followed.has(id) && followed.size < 40);
  await (await site.client("ben")).bid(id, 20_000);
  await shows(page, `[data-id=${id}]`, "1 bid");
  assert.equal(sockets.length, 1);

  await page.getByRole("searchbox").fill(id.toUpperCase());
  assert.equal(await page.locator(".card").count(), 1);
});

test("the form is prefilled, reads money as typed, and asks when unsure", async (t) => {
  const page = await site.visitor(t);
  const flat = { bidding: "flat", on_grid: false };
  for (const [currency, starting_price, prefilled, typed, choice, price] of [
    ["USD", 100_000, "1000.00", "1,250.50", null, "$1,250.50"],
    ["USD", 100_000, "1000.00", "1.250,50", null, "$1,250.50"],
    ["JPY", 1000, "1000", "¥1,250", null, "¥1,250"],
    ["KWD", 1000, "1.000", "1,250", "KWD 1.250", "KWD 1.250"],
    ["KWD", 1125, "1.125", "1.125", null, "KWD 1.125"],
    ["USD", 10_000, "100.00", "15000", "Bid $15,000.00", "$15,000.00"],
  ]) {
    const url = `${site.url}/lots/${await site.lot({ currency, starting_price, ...flat })}`;
    await (page.url() === "about:blank" ? enter(page, url, "Ada") : page.goto(url));
    await shows(page, "#connection", "Live");
    assert.equal(await page.locator("#amount").inputValue(), prefilled);
    await bid(page, typed);
    if (choice) await choose(page, choice);
    await Promise.all([shows(page, "#price", price), shows(page, "#standing", "You lead.")]);
  }
});

test("by keyboard, a slip is refused by cause and a huge bid takes more than Enter", async (t) => {
  const [page, id] = [await site.visitor(t), await site.lot({})];
  await page.goto(`${site.url}/lots/${id}`);
  await bid(page, "100");
  await choose(page, "Ben");
  await page.getByRole("button", { name: "Ben", pressed: true }).waitFor();
  for (const [typed, cause] of [
    ["lots", "not an amount"],
    ["99", "too low. The next is $100.00"],
  ]) {
    await bid(page, typed);
    await shows(page, "[role=alert]", cause);
  }
  await bid(page, "12000");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  assert.equal(await page.evaluate(() => document.activeElement.id), "amount");
  assert.equal((await site.staff.request("GET", `/v1/auctions/${id}`)).bid_count, 0);
});

/**
 * Presses twice in each way that a person may by accident. The page's clock stands still but for `fastForward`, and
 * the second press comes only once the first has been answered.
 */
async function pressTwice(page, button, answered) {
  const click = (clickCount) => page.mouse.down({ clickCount }).then(() => page.mouse.up({ clickCount }));
  const wait = () => page.clock.fastForward(1500);
  const enter = () => page.keyboard.press("Enter");
  const hold = () => page.keyboard.down("Enter");
  const ways = [
    [() => button.hover().then(() => click(1)), () => wait().then(() => click(2))],
    [enter, enter],
    [
      hold,
      () =>
        wait()
          .then(hold)
          .then(() => page.keyboard.up("Enter")),
    ],
  ];
  let sent = 0;
  page.on("request", (request) => (sent += Number("idempotency-key" in request.headers())));
  for (const [round, [first, second]] of ways.entries()) {
    await wait();
    await button.focus();
    await first();
    await answered(round + 1);
    await button.and(page.locator("[aria-disabled=false]")).waitFor();
    await second();
    await page.evaluate(() => fetch("/v1/time"));
    assert.deepEqual([sent, await page.getByRole("dialog").count()], [round + 1, 0]);
  }
}

async function visitWithStillClock(t, path) {
  const page = await site.visitor(t);
  await page.clock.install();
  await enter(page, site.url + path, "Ada");
  await shows(page, "#connection", "Live");
  await page.clock.pauseAt(Date.now() + 1000);
  return page;
}

test("a double click, a second Enter or a held key places one bid", async (t) => {
  const id = await site.lot({ currency: "JPY", starting_price: 40_000, increment: 2000 });
  await (await site.client("ben")).bid(id, 900_000);
  const page = await visitWithStillClock(t, `/lots/${id}`);
  await pressTwice(page, page.locator("#place"), () => shows(page, "#refusal", "Your bid was placed"));
});

test("a leader is asked before the suggested amount raises their own bid", async (t) => {
  const id = await site.lot({ currency: "JPY", starting_price: 40_000, increment: 2000 });
  const page = await visitWithStillClock(t, `/lots/${id}`);
  await page.locator("#place").click();
  await eventually("the next suggestion", async () => (await page.locator("#amount").inputValue()) === "42000");
  await page.clock.fastForward(1500);
  await page.keyboard.press("Enter");
  await shows(page, "dialog", "You already lead.");
});

test("a double click, a second Enter or a held key buys once", async (t) => {
  const id = await site.sale({ stock: 9, per_buyer: 9 });
  const page = await visitWithStillClock(t, "/drops");
  const drop = page.locator(`[data-id=${id}]`);
  await pressTwice(page, drop.getByRole("button"), (count) =>
    drop
      .locator(".orders p")
      .nth(count - 1)
      .waitFor(),
  );
});

test("titles and metadata stay text, and fit a phone, on every page", async (t) => {
  const markup = `<img src=x onerror="alert(1)"><b>${"W".repeat(120)}</b>`;
  const id = await site.lot({
    title: markup,
    seconds: 600,
    metadata: { description: markup, category: markup, emoji: { a: 1 } },
  });
  await site.sale({ title: markup });
  const page = await site.visitor(t, { viewport: { width: 340, height: 700 } });
  await enter(page, `${site.url}/staff`, "Staff");
  for (const path of ["/staff", "/", `/lots/${id}`, "/drops"]) {
    const response = await page.goto(site.url + path);
    assert.match(response.headers()["content-security-policy"], /^default-src 'none'; script-src 'self';/);
    if (path === "/" || path === "/staff") await page.getByRole("searchbox").fill(id);
    await shows(page, "main", markup);
    assert.equal(await page.locator("main img, main b").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, path);
  }
});

test("a lot that does not exist says so", async (t) => {
  const page = await site.visitor(t);
  await page.goto(`${site.url}/lots/nothing`);
  await shows(page, "#missing", /nothing/);
});

test("a drop's stock is live, a buyer sees the order paid, and the limit and the end of stock hold", async (t) => {
  const id = await site.sale({ stock: 3, per_buyer: 2 });
  const [ada, watcher, drop] = [await site.visitor(t), await site.visitor(t), `[data-id=${id}]`];
  await watcher.goto(`${site.url}/drops`);
  await enter(ada, `${site.url}/drops`, "Ada");
  await ada.locator(drop).getByLabel("Quantity").fill("2");
  await ada.keyboard.press("Enter");
  await Promise.all([shows(ada, drop, "2 for $50.00: Paid"), shows(watcher, drop, "1 of 3 left")]);
  await ada.locator(drop).getByLabel("Quantity").fill("1");
  await ada.keyboard.press("Enter");
  await shows(ada, drop, "past the limit");

  assert.equal((await (await site.client("ben")).buy(id, { waitSeconds: 30 })).status, "confirmed");
  await shows(watcher, `${drop} button`, "Sold out");
  await assert.rejects((await site.client("chloe")).buy(id), { code: "sold_out" });
});

test("axe finds no fault of accessibility, in light or dark", async (t) => {
  const id = await site.lot({ reserve_price: 11_000 });
  await (await site.client("ada")).bid(id, 12_000);
  await (await site.client("ben")).bid(id, 15_000);
  const pages = [
    ["/", "Ada", ".card"],
    [`/lots/${id}`, "Ada", "#standing"],
    ["/drops", "Ada", ".drop"],
    ["/staff", "Staff", "#lots td"],
  ];
  for (const [path, name, loaded] of pages) {
    const page = await site.visitor(t, { reducedMotion: "reduce" });
    await enter(page, site.url + path, name);
    await shows(page, loaded);
    if (path === "/") await page.getByRole("searchbox").fill(id);
    await page.evaluate(axe.source);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      const { violations, passes } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
      assert.deepEqual(
        violations.map(({ id, nodes }) => `${path} ${colorScheme} ${id} ${nodes[0].html}`),
        [],
      );
      assert.ok(passes.some(({ id }) => id === "color-contrast"));
    }
  }
});
