import { Outcry } from "../../client/outcry.js";
import { getToken } from "./identity.js";

export const outcry = new Outcry({ gatewayUrl: location.origin, apiUrl: location.origin, getToken });

/** Settles once countdowns can be trusted. */
export const clockReady = outcry.syncClock();

/**
 * The first thousand items of one of the API's lists.
 * @param {string} path
 * @param {Record<string, string>} [filters]
 * @returns {Promise<any[]>}
 */
export async function list(path, filters) {
  return (await outcry.request("GET", `${path}?${new URLSearchParams({ limit: "1000", ...filters })}`)).items;
}

/**
 * Runs `load` now, then again `everyMs` after each run while the tab is in view. No two runs overlap.
 * @param {() => Promise<unknown>} load
 * @param {number} everyMs
 * @param {(error: Error) => void} [failed]
 * @returns {() => void} Asks for a run sooner.
 */
export function keepLoading(load, everyMs, failed = console.warn) {
  const SOONEST_MS = 300;
  let [timer, busy, again] = [0, false, false];
  async function run() {
    again = busy;
    if (busy) return;
    clearTimeout(timer);
    busy = true;
    await load().catch(failed);
    await new Promise((resolve) => setTimeout(resolve, SOONEST_MS));
    busy = false;
    timer = setTimeout(() => document.hidden || run(), again ? 0 : everyMs);
  }
  document.addEventListener("visibilitychange", () => document.hidden || run());
  void run();
  return run;
}
