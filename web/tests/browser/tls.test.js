/** `outcry serve` with the README's certificate, seen from Chromium. */

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { X509Certificate, createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { BINARY, Site, eventually, launchChromium, listen, shows } from "./site.js";

/** Only its Postgres is used, and there only the database that the demo leaves empty. */
const demo = new Site();
const env = { ...process.env, OUTCRY_JWT_SECRET: randomBytes(32).toString("hex") };
const servers = [];
let browser, url;

async function freePort() {
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  return port;
}

function start(program, flags) {
  servers.push(spawn(program, flags.split(" "), { cwd: demo.folder, env, stdio: ["ignore", "ignore", "inherit"] }));
}

before(async () => {
  await demo.start();
  const read = (name) => readFile(join(demo.folder, name), "utf8");
  const readme = await readFile(new URL("../../../README.md", import.meta.url), "utf8");
  execFileSync("sh", ["-c", readme.match(/^openssl req (.*\\\n)*.*/m)[0]], { cwd: demo.folder, stdio: "ignore" });

  const [port, adminPort, redisPort] = [await freePort(), await freePort(), await freePort()];
  const password = (await read("data/postgres/password")).trim();
  const postgresPort = (await read("data/postgres/data/postmaster.pid")).split("\n")[3];
  env.OUTCRY_DATABASE_URL = `postgres://outcry:${password}@127.0.0.1:${postgresPort}/template1`;
  env.OUTCRY_REDIS_URL = `redis://127.0.0.1:${redisPort}`;
  start("redis-server", `--bind 127.0.0.1 --port ${redisPort}`);
  const addresses = `--listen 127.0.0.1:${port} --admin-listen 127.0.0.1:${adminPort}`;
  start(BINARY, `serve --log error --tls-certificate certificate.pem --tls-key key.pem ${addresses}`);
  await eventually("outcry serve", async () => (await fetch(`http://127.0.0.1:${adminPort}/readyz`)).ok);

  const key = new X509Certificate(await read("certificate.pem")).publicKey.export({ type: "spki", format: "der" });
  browser = await launchChromium([
    `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`,
  ]);
  url = `https://127.0.0.1:${port}`;
});

after(async () => {
  await browser?.close();
  for (const server of servers.reverse()) if (server.kill("SIGTERM")) await once(server, "exit");
  await demo.stop();
});

/** A page of the site, with a lot of that id and a client that may bid on it. */
async function visit(t, id, transports) {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(url);
  const token = execFileSync(BINARY, ["token", "--subject", id, "--role", "buyer"], { env, encoding: "utf8" }).trim();
  const seller = execFileSync(BINARY, ["token", "--subject", "house", "--role", "seller"], { env, encoding: "utf8" });
  await page.evaluate(
    async ({ id, transports, token, seller }) => {
      const { Outcry } = await import("/client/outcry.js");
      const client = (token) => new Outcry({ gatewayUrl: "/", apiUrl: "/", transports, getToken: () => token });
      const ends_at = new Date(Date.now() + 3_600_000);
      const body = { id, title: id, currency: "USD", starting_price: 10_000, increment: 500, ends_at };
      await client(seller.trim()).request("POST", "/v1/auctions", { body });
      globalThis.outcry = client(token);
      globalThis.outcry.watch(id, (state) => (document.title = `${state.bid_count} at ${state.price}`));
    },
    { id, transports, token, seller },
  );
  return page;
}

for (const transport of ["websocket", "sse", "poll"]) {
  test(`a bid over HTTPS shows its price over ${transport}`, async (t) => {
    const page = await visit(t, transport, [transport]);
    await eventually("the first state", async () => (await page.title()).startsWith("0 at"));
    await page.evaluate((id) => globalThis.outcry.bid(id, 15_000).then(() => {}), transport);
    await eventually("the price", async () => (await page.title()) === "1 at 10000");
    assert.equal(await page.evaluate(() => globalThis.outcry.transport), transport);
  });
}

test("the pages follow a lot, and offer nothing that needs a sign-in", async (t) => {
  const page = await visit(t, "vase");
  await page.evaluate(() => globalThis.outcry.bid("vase", 15_000).then(() => {}));
  await page.goto(`${url}/lots/vase`);
  await shows(page, "#connection", "Live");
  await shows(page, "#bid-count", "1 bid");
  assert.equal(await page.getByRole("button", { name: "Place bid" }).count(), 0);
  assert.deepEqual(await page.locator("nav a").allTextContents(), ["Catalogue", "Drops", "API"]);
});
