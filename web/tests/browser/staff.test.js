import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { Site, enter, eventually, listen, shows } from "./site.js";

const site = new Site();
before(() => site.start());
after(() => site.stop());

async function openConsole(t) {
  const page = await site.visitor(t);
  await enter(page, `${site.url}/staff`, "Staff");
  return page;
}

/** Presses a button, fills in the form that it opens, and waits for that to succeed. */
async function act(page, button, values = {}, within = "body") {
  await page.locator(within).getByRole("button", { name: button, exact: true }).click();
  const form = page.locator("dialog form");
  for (const [name, value] of Object.entries(values)) {
    const field = form.locator(`[name=${name}]`);
    await ((await field.evaluate(({ tagName }) => tagName)) === "SELECT"
      ? field.selectOption(value)
      : field.fill(value));
  }
  await form.locator(".primary").click();
  await form.waitFor({ state: "detached" });
}

test("staff create, edit, extend and cancel a lot while a visitor watches", async (t) => {
  const [staff, visitor] = [await openConsole(t), await site.visitor(t)];
  await act(staff, "New lot", {
    title: "Vase",
    currency: "eur",
    starting_price: "1.250,50",
    increment: "50",
    reserve_price: "2000",
  });
  await visitor.goto(site.url);
  await visitor.getByRole("link", { name: "Vase" }).click();
  await Promise.all([shows(visitor, "#price", "€1,250.50"), shows(visitor, "#reserve", "not met")]);
  await shows(staff, "#gateway", /Connections1/);

  await act(staff, "Edit: Vase", { title: "Urn", starting_price: "900" });
  await Promise.all([shows(visitor, "h1", "Urn"), shows(visitor, "#price", "€900.00")]);
  await act(staff, "Extend: Urn", { minutes: "7" });
  await shows(visitor, "#extension", "Extended by 7:00");
  await act(staff, "Cancel: Urn", { reason: "Cracked" });
  await shows(visitor, "#result", "withdrawn");
});

test("an edit keeps a lot's tiers, and can change the step of one", async (t) => {
  const increment = [
    { from: 0, step: 500 },
    { from: 50_000, step: 1000 },
  ];
  const id = await site.lot({ increment });
  const [staff, read] = [await openConsole(t), () => site.staff.request("GET", `/v1/auctions/${id}`)];
  await act(staff, `Edit: ${id}`, { starting_price: "90" });
  assert.deepEqual((await read()).increment, increment);
  await act(staff, `Edit: ${id}`, { increment: "7" });
  assert.deepEqual((await read()).increment, [{ from: 0, step: 700 }, increment[1]]);
});

test("staff hold closing and release it", async (t) => {
  const [staff, id] = [await openConsole(t), await site.sale({})];
  const ada = await site.client("ada");
  await act(staff, "Hold closing");
  await shows(staff, "#closing", "Held by an admin");
  await assert.rejects(ada.buy(id), { code: "sale_not_live" });
  await act(staff, "Release closing");
  assert.equal((await ada.buy(id, { waitSeconds: 30 })).status, "confirmed");
});

test("staff extend and cancel a group", async (t) => {
  const ids = [await site.lot({ group: "spring" }), await site.lot({ group: "spring" })];
  const read = () => Promise.all(ids.map((id) => site.staff.request("GET", `/v1/auctions/${id}`)));
  const [staff, before] = [await openConsole(t), await read()];
  await act(staff, "Extend a group", { group: "spring" });
  await act(staff, "Cancel a group", { group: "spring" });
  for (const [index, lot] of (await read()).entries()) {
    assert.deepEqual([lot.status, Date.parse(lot.ends_at) - Date.parse(before[index].ends_at)], ["cancelled", 300_000]);
  }
});

test("staff see who is behind an alias, void their bid, and block and unblock them", async (t) => {
  const id = await site.lot({});
  const [ada, ben] = [await site.client("ada"), await site.client("ben")];
  await ada.bid(id, 12_000);
  const { alias } = await ben.bid(id, 9_000_000);
  const [staff, visitor] = [await openConsole(t), await site.visitor(t)];
  await enter(visitor, `${site.url}/lots/${id}`, "Ada");
  await shows(visitor, "#standing", "outbid");

  await staff.getByRole("button", { name: `Bids: ${id}` }).click();
  await shows(staff, "dialog tr", `${alias}ben`);
  await act(staff, `Block: ${alias}`);
  await act(staff, `Void: ${alias}`);
  await Promise.all([shows(visitor, "#standing", "You lead."), shows(visitor, "#price", "$100.00")]);
  await shows(visitor, "#history tr", `${alias} (voided)`);
  await assert.rejects(ben.bid(id, 20_000), { code: "forbidden" });

  await staff.keyboard.press("Escape");
  await act(staff, "Unblock: ben");
  assert.equal((await ben.bid(id, 20_000)).outcome, "leading");
});

test("staff create a drop, and settle an order that waits for them", async (t) => {
  const staff = await openConsole(t);
  await act(staff, "New drop", { title: "Poster", price: "25", stock: "7" });
  await shows(staff, "#sales tr", "Poster700Balances");

  const [id, ada] = [await site.sale({ charge: false }), await site.client("ada")];
  const order = await ada.buy(id);
  await shows(staff, "#orders tr", /ada.*Awaiting payment.*\$25.00/);
  await act(staff, `Mark paid: ${id}`);
  await shows(staff, "#orders", "No order needs a person");
  assert.equal((await ada.request("GET", `/v1/orders/${order.id}`)).status, "confirmed");
});

test("staff charge a declined winner again once their card is replaced", async (t) => {
  const storeCard = (payment_method) =>
    site.staff.request("PUT", "/v1/buyers/chloe/payment-method", { body: { customer: "cus_1", payment_method } });
  await storeCard("pm_card_chargeDeclined");
  const id = await site.lot({ seconds: 10, soft_close: { window_seconds: 0 } });
  await (await site.client("chloe")).bid(id, 12_000);
  const [staff, winner] = [await openConsole(t), await site.visitor(t)];
  await enter(winner, `${site.url}/lots/${id}`, "Chloe");
  await shows(winner, "#result", "You won at $100.00. Card declined.");
  await storeCard("pm_1");
  await act(staff, `Charge again: ${id}`);
  await shows(winner, "#result", "Paid.");
});

test("an order whose outcome is unknown is listed, and can be cancelled but not charged again", async (t) => {
  const id = await site.sale({ charge: false });
  const buyer = await site.client("ben");
  const order = await buyer.buy(id, { waitSeconds: 30 });
  const staff = await site.visitor(t);
  // The demo's Stripe clears up any doubt too soon for a page to see it, so a waiting order stands in.
  await staff.route(/status=awaiting_payment/, (route) => route.fulfill({ json: { items: [] } }));
  await staff.route(/status=needs_reconciliation/, (route) =>
    route.fulfill({ json: { items: [{ ...order, status: "needs_reconciliation" }] } }),
  );
  await enter(staff, `${site.url}/staff`, "Staff");
  await shows(staff, "#orders tr", "Outcome unknown");
  assert.deepEqual(await staff.locator("#orders button:visible").allTextContents(), [
    "Ask Stripe",
    "Mark paid",
    "Cancel",
  ]);
  await act(staff, `Cancel: ${id}`, {}, "#orders");
  assert.equal((await buyer.request("GET", `/v1/orders/${order.id}`)).status, "cancelled");
});

test("staff see a dead letter and redeliver it", async (t) => {
  const ids = [];
  const receiver = createServer((request, response) => response.end(void ids.push(request.headers["webhook-id"])));
  t.after(() => receiver.close());
  const url = `http://127.0.0.1:${await listen(receiver)}/hook`;
  await site.post("/v1/webhooks", { url, events: ["bid.placed"] });
  await (await site.client("ada")).bid(await site.lot({}), 12_000);
  const staff = await site.visitor(t);
  // A delivery takes nearly two days to die, so a delivered one stands in.
  await staff.route(/status=dead/, (route) =>
    route.continue({ url: route.request().url().replace("=dead", "=delivered") }),
  );
  await enter(staff, `${site.url}/staff`, "Staff");
  await shows(staff, "#dead-letters tr", url);
  await act(staff, "Redeliver: bid.placed");
  await eventually("the same event again", () => ids.length === 2 && ids[0] === ids[1]);
});
