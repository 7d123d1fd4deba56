/** @import { Options, Transport } from "./types.js" */

/** @type {Transport[]} */
const BEST_FIRST = ["websocket", "sse", "poll"];

/**
 * Checks the options and fills in their defaults.
 * @param {Options} options
 */
export function readOptions({
  gatewayUrl,
  apiUrl,
  getToken,
  transports = BEST_FIRST,
  WebSocket = globalThis.WebSocket,
}) {
  if (getToken && typeof getToken !== "function") throw new TypeError("`getToken` is a function that gives a token");
  const usable = BEST_FIRST.filter((name) => transports.includes(name) && (name !== "websocket" || WebSocket));
  if (usable.length === 0 || transports.some((name) => !BEST_FIRST.includes(name))) {
    throw new TypeError(`\`transports\` lists some of ${BEST_FIRST.join(", ")}; the first needs a WebSocket class`);
  }
  return {
    gatewayUrl: baseUrl("gatewayUrl", gatewayUrl),
    apiUrl: apiUrl === undefined ? undefined : baseUrl("apiUrl", apiUrl),
    getToken,
    transports: usable,
    WebSocket,
  };
}

/**
 * Takes a final slash, a `ws:` or `wss:` scheme, and in a page a path such as `/push`.
 * @param {string} name
 * @param {string | URL} given
 */
function baseUrl(name, given) {
  const text = String(given).trim().replace(/^ws/i, "http");
  const page = /^(\/|$)/.test(text) ? globalThis.location?.origin : undefined;
  if (!page && !/^https?:\/\/./i.test(text)) {
    throw new TypeError(`\`${name}\` is a URL such as https://push.example.com, not ${JSON.stringify(given)}`);
  }
  const url = new URL(text, page);
  return url.origin + url.pathname.replace(/\/+$/, "");
}
