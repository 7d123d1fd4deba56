/** Notices the moments after which a connection may be dead though it looks open. */

/** Steps come every second, so a longer pause is a frozen page or a sleep. */
const PAUSE_MS = 5000;

/** The two clocks part when the device sleeps, which may stop the monotonic one, or when its time is set. */
const JUMP_MS = 1000;

/** @typedef {{ monotonic: number, wall: number }} Reading */

/**
 * @param {Reading} before
 * @param {Reading} after
 * @returns {{ suspect: boolean } | undefined}
 */
export function doubtBetween(before, after) {
  const elapsed = after.monotonic - before.monotonic;
  if (Math.abs(after.wall - before.wall - elapsed) > JUMP_MS) return { suspect: true };
  // A hidden tab's timers may run once a minute while its socket is well.
  return elapsed > PAUSE_MS ? { suspect: false } : undefined;
}

/**
 * Does nothing outside a browser.
 * @param {(doubt: { suspect: boolean }) => void} listener
 * @param {AbortSignal} signal
 */
export function onWake(listener, signal) {
  const { document, navigator } = globalThis;
  const network = /** @type {{ connection?: EventTarget } | undefined} */ (navigator)?.connection;
  const check = () => listener({ suspect: false });
  globalThis.addEventListener?.("offline", () => listener({ suspect: true }), { signal });
  globalThis.addEventListener?.("online", check, { signal });
  globalThis.addEventListener?.("pageshow", (event) => event.persisted && check(), { signal });
  network?.addEventListener?.("change", check, { signal });
  document?.addEventListener("resume", check, { signal });
  document?.addEventListener("visibilitychange", () => document.hidden || check(), { signal });
}
