/** A real `outcry dev` and a real Chromium, for one file of tests. */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { Outcry } from "../../client/outcry.js";

const DEADLINE_MS = 90_000;
export const BINARY = process.env.OUTCRY_BIN ?? fileURLToPath(new URL("../../../target/debug/outcry", import.meta.url));

/** Waits until `check` gives something truthy without throwing, and returns that. */
export async function eventually(what, check) {
  let last;
  for (const giveUpAt = Date.now() + DEADLINE_MS; Date.now() < giveUpAt; await sleep(100)) {
    try {
      if ((last = await check())) return last;
    } catch (error) {
      last = error;
    }
  }
  assert.fail(`still waiting for ${what}: ${last}`);
}

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export function launchChromium(moreArgs = []) {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  const executablePath = process.env.OUTCRY_CHROMIUM || onPath.find(existsSync);
  assert.ok(executablePath, "put chromium on PATH, or name it in OUTCRY_CHROMIUM");
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({ executablePath, args: [...args, ...moreArgs] });
}

export class Site {
  #flags;
  #created = 0;

  constructor({ lots = 0 } = {}) {
    this.#flags = ["--lots", String(lots), "--no-bidders", "--log", "error"];
  }

  async start() {
    assert.ok(existsSync(BINARY), `there is no ${BINARY}: run cargo build, or set OUTCRY_BIN`);
    const probe = createServer();
    this.port = await listen(probe);
    await once(probe.close(), "close");
    this.url = `http://127.0.0.1:${this.port}`;
    this.folder = await mkdtemp(join(tmpdir(), "outcry-browser-"));
    // Under root, Postgres runs as another user.
    await chmod(this.folder, 0o755);
    await this.startServer();
    this.browser = await launchChromium();
    this.staff = await this.client("staff");
  }

  async stop() {
    await this.browser?.close();
    await this.stopServer();
    await rm(this.folder, { recursive: true, force: true });
  }

  async startServer() {
    const flags = ["--port", String(this.port), "--data-dir", join(this.folder, "data"), ...this.#flags];
    this.server = spawn(BINARY, ["dev", ...flags], { stdio: ["ignore", "ignore", "inherit"] });
    await eventually(
      "outcry dev",
      async () => this.server.exitCode !== null || (await fetch(`${this.url}/demo/identities`)).ok,
    );
    assert.equal(this.server.exitCode, null, "outcry dev did not start");
  }

  async stopServer() {
    if (this.server?.kill("SIGTERM")) await once(this.server, "exit");
  }

  async token(subject) {
    const request = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ subject }),
    };
    return (await (await fetch(`${this.url}/demo/tokens`, request)).json()).token;
  }

  /** The client in Node. */
  async client(subject) {
    const token = await this.token(subject);
    return new Outcry({ gatewayUrl: this.url, apiUrl: this.url, getToken: () => token });
  }

  async post(path, body) {
    return this.staff.request("POST", path, { body });
  }

  lot(terms) {
    return this.#create("auctions", { starting_price: 10_000, increment: 500, ...terms });
  }

  sale(terms) {
    return this.#create("sales", { price: 2500, stock: 3, ...terms });
  }

  async #create(kind, { seconds = 3600, ...terms }) {
    const id = `${kind}-${++this.#created}`;
    await this.post(`/v1/${kind}`, {
      id,
      title: id,
      currency: "USD",
      ends_at: new Date(Date.now() + seconds * 1000),
      ...terms,
    });
    return id;
  }

  /** A browser profile of its own. The test fails if a page throws, breaks its policy or calls another host. */
  async visitor(t, options) {
    const context = await this.browser.newContext({ locale: "en-US", ...options });
    context.setDefaultTimeout(DEADLINE_MS);
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
    t.after(async () => {
      await context.close();
      assert.deepEqual(faults, []);
    });
    return page;
  }
}

/** Opens a page and picks a demo identity, as a visitor does. */
export async function enter(page, url, name) {
  await page.goto(url);
  await page.locator(".people").getByRole("button", { name }).click();
  await page.getByRole("button", { name, pressed: true }).waitFor();
}

export function shows(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}

export async function bid(page, text) {
  await page.getByLabel(/^Your .*bid/).fill(text);
  await page.keyboard.press("Enter");
}
