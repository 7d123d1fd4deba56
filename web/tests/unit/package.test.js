import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const CONSUMER = `
import { BidRefused, Outcry, formatMoney, type AuctionState } from "outcry-client";
const outcry = new Outcry({ gatewayUrl: "https://push.test" });
export const stop = () => outcry.watch("lot", (state: AuctionState) => state.minimum_bid.toFixed());
export const next = (error: BidRefused): number | null => error.nextAmount;
// @ts-expect-error An amount is a number.
export const wrong = () => outcry.bid("lot", "15");
console.log(formatMoney(1250, "USD", { locale: "en" }), outcry.status);
`;

test("the packed client installs, type-checks and runs", (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "outcry-package-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
  writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
  writeFileSync(join(cwd, "app.ts"), CONSUMER);
  run("npm", "install", "--offline", "--no-audit", "--silent", run("npm", "pack", "--silent", here("../../client")));
  run(here("../../../node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "--target", "es2023", "app.ts");
  assert.equal(run(process.execPath, "app.js"), "$12.50 connecting");
});
