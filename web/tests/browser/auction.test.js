import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { startProxy } from "./proxy.js";
import { Site, bid, enter, shows } from "./site.js";

const site = new Site();
before(() => site.start());
after(() => site.stop());

describe("two browsers outbid each other, and see the extension and the close", { concurrency: true }, () => {
  for (const [name, modes, status] of [
    ["over WebSocket", {}, "Live"],
    ["with WebSocket blocked", { websocket: "block" }, "Live"],
    ["with SSE blocked too", { websocket: "block", sse: "block" }, "Polling"],
  ]) {
    test(name, async (t) => {
      const proxy = await startProxy(t, site.port, modes);
      const id = await site.lot({ reserve_price: 13_000 });
      const [ada, ben] = [await site.visitor(t), await site.visitor(t)];
      const both = (selector, text) => Promise.all([ada, ben].map((page) => shows(page, selector, text)));
      await enter(ada, `${proxy.url}/lots/${id}`, "Ada");
      await enter(ben, `${proxy.url}/lots/${id}`, "Ben");
      await both("#connection", status);

      // Only now that both pages are up does the clock start, so that a slow machine cannot miss the auction.
      const terms = { ends_at: new Date(Date.now() + 20_000), soft_close: { window_seconds: 25, extend_seconds: 25 } };
      await site.staff.request("PATCH", `/v1/auctions/${id}`, { body: terms });
      await both("#countdown", /^0:/);
      await bid(ada, "120");
      await shows(ada, "#standing", "You lead, but the reserve is not met");
      await bid(ben, "150");
      await Promise.all([
        shows(ada, "#standing", "outbid"),
        shows(ben, "#standing", "You lead."),
        both("#reserve", "Reserve met"),
      ]);
      await bid(ada, "200");
      await Promise.all([
        shows(ben, "#standing", "outbid"),
        both("#price", "$155.00"),
        both("#extension", "Extended by"),
      ]);

      await Promise.all([
        shows(ada, "#result", "You won at $155.00. Paid."),
        shows(ben, "#result", /Sold to .* for \$155.00/),
      ]);
      await shows(ada, "#history tbody tr:first-child", /You.*\$155.00/);
      assert.match(await ben.locator("#chart [role=img]").getAttribute("aria-label"), /from \$100.00 .* to \$155.00/);
      assert.equal(await ben.locator("#bid-form").isVisible(), false);
    });
  }
});
