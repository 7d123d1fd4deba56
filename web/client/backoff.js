/**
 * Doubles with each failure up to a cap. The upper half is random, so that a crowd does not return in step.
 * @param {number} failures From 1.
 * @param {number} capMs
 * @param {() => number} [random]
 */
export function backoffMs(failures, capMs, random = Math.random) {
  return Math.min(capMs, 500 * 2 ** failures) * (0.5 + random() / 2);
}

/**
 * How long a response asks its caller to stay away; 0 if it does not.
 * @param {Headers} headers
 * @param {number} serverNow
 */
export function retryAfterMs(headers, serverNow) {
  const value = headers.get("retry-after")?.trim() ?? "";
  const wait = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - serverNow;
  return wait > 0 ? wait : 0;
}
