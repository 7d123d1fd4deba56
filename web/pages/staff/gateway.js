import { h, setText } from "../common/dom.js";
import { demo } from "../common/identity.js";
import { panel } from "./panel.js";

/**
 * @typedef {object} Reading
 * @property {number} at
 * @property {number} connections
 * @property {number} topics
 * @property {boolean} live
 * @property {number} writes
 * @property {number} events
 * @property {{ id: string, watchers: number }[]} most_watched
 */

/**
 * @param {"events" | "writes"} counter
 * @returns {(now: Reading, before?: Reading) => string}
 */
const rate = (counter) => (now, before) =>
  before ? (Math.max(0, now[counter] - before[counter]) / ((now.at - before.at) / 1000)).toFixed(1) : "…";

/** @type {Record<string, (now: Reading, before?: Reading) => string>} */
const FIGURES = {
  Feed: ({ live }) => (live ? "Live" : "Down"),
  Connections: ({ connections }) => connections.toLocaleString(),
  "Ids followed": ({ topics }) => topics.toLocaleString(),
  "Events a second": rate("events"),
  "Writes a second": rate("writes"),
};

export function gatewayPanel() {
  const figures = Object.entries(FIGURES).map(([name, read]) => ({ name, read, value: h("dd", {}, "…") }));
  const tiles = h(
    "dl",
    { class: "tiles" },
    ...figures.map(({ name, value }) => h("div", {}, h("dt", {}, name), value)),
  );
  const mostWatched = h("p", { class: "muted small" });
  /** @type {Reading | undefined} */
  let before;
  async function load() {
    /** @type {Reading} */
    const now = { ...(await demo("status")), at: performance.now() };
    for (const { read, value } of figures) setText(value, read(now, before));
    const top = now.most_watched.slice(0, 5).map(({ id, watchers }) => `${id} (${watchers.toLocaleString()})`);
    setText(
      mostWatched,
      top.length > 0 ? `Most watched: ${top.join(", ")}` : "Nobody is watching. Open the catalogue in another tab.",
    );
    before = now;
  }
  return panel({ id: "gateway", title: "Gateway", content: [tiles, mostWatched], load, everyMs: 1500 });
}
