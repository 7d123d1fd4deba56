/** The demo's identities. Only `outcry dev` has these routes; a real site gets tokens from its own sign-in. */

/** @typedef {{ subject: string, name: string, roles: string[] }} Identity */

/** Kept for each tab, so that two tabs can outbid each other. */
const STORAGE_KEY = "outcry-identity";

/**
 * @param {string} path
 * @param {RequestInit} [request]
 */
export async function demo(path, request) {
  const response = await fetch(`/demo/${path}`, request);
  if (!response.ok) throw new Error(`/demo/${path} answered with HTTP status ${response.status}`);
  return response.json();
}

/** @type {Identity[]} */
export const identities = await demo("identities").then(
  ({ items }) => items,
  () => [],
);

export const me = identities.find(({ subject }) => subject === sessionStorage.getItem(STORAGE_KEY));

export const isBuyer = me?.roles.includes("buyer") ?? false;

/** @param {Identity | undefined} identity */
export function become(identity) {
  sessionStorage.setItem(STORAGE_KEY, identity?.subject ?? "");
  location.reload();
}

/** @type {string | undefined} */
let token;

/** @param {{ refresh: boolean }} hint */
export async function getToken({ refresh }) {
  if (me && (refresh || !token)) {
    const body = JSON.stringify({ subject: me.subject });
    ({ token } = await demo("tokens", { method: "POST", headers: { "content-type": "application/json" }, body }));
  }
  return token;
}
