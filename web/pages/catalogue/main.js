import { clockReady, keepLoading, list, outcry } from "../common/connection.js";
import { byId, setChildren, setText } from "../common/dom.js";
import { isBuyer } from "../common/identity.js";
import { drawHeader } from "../common/shell.js";
import { count, isOver, sentence } from "../common/words.js";
import { Card } from "./card.js";
import { Follower } from "./follow.js";

/** @import { Standing } from "../../client/outcry.js" */
/** @import { Lot } from "../common/types.js" */

/** Prices are pushed. The list is read again only to find new lots. */
const RELIST_EVERY_MS = 10_000;
const RESULT_STAYS_MS = 10_000;

/** @type {Map<string, Card>} */
const cards = new Map();
/** @type {Map<string, Standing>} */
const standings = new Map();
const follower = new Follower();
const search = /** @type {HTMLInputElement} */ (byId("search"));
const mine = /** @type {HTMLInputElement} */ (byId("mine"));

function arrange() {
  const words = search.value.toLowerCase().split(/\s+/);
  const shown = [...cards.values()]
    .filter((card) => words.every((word) => card.words.includes(word)))
    .filter((card) => !mine.checked || standings.has(card.state.id))
    .sort((a, b) => a.place - b.place);
  setChildren(
    byId("lots"),
    shown.map((card) => card.element),
  );
  byId("connection").hidden = shown.length === 0;
  byId("none").hidden = shown.length > 0 || cards.size === 0;
}

/** @param {Card} card A card whose lot has left the list. */
function mayGo(card) {
  const isHeld = card.element.matches(":focus-within, :hover");
  return !follower.isVisible(card) || (!isHeld && performance.now() - card.overAt > RESULT_STAYS_MS);
}

async function relist() {
  /** @type {Lot[]} */
  const lots = await list("/v1/auctions", { status: "scheduled,open,closing" });
  await clockReady;
  const listed = new Set(lots.map(({ id }) => id));
  for (const [id, card] of cards) {
    if (listed.has(id) || !mayGo(card)) continue;
    follower.remove(card);
    cards.delete(id);
  }
  for (const lot of lots) {
    const card = cards.get(lot.id) ?? new Card(lot);
    card.describe(lot);
    card.stand(standings.get(lot.id));
    follower.add(card);
    cards.set(lot.id, card);
  }
  const open = [...cards.values()].filter(({ state }) => !isOver(state)).length;
  setText(byId("summary"), `${count(open, "lot")} on offer${open > 1 ? ", the next to close first" : ""}.`);
  arrange();
}

drawHeader({ watches: true });
keepLoading(relist, RELIST_EVERY_MS, (error) => setText(byId("summary"), sentence(error)));
search.addEventListener("input", arrange);
mine.addEventListener("change", arrange);
byId("mine-label").hidden = !isBuyer;
if (isBuyer) {
  outcry.onStanding((standing) => {
    standings.set(standing.id, standing);
    cards.get(standing.id)?.stand(standing);
  });
}
