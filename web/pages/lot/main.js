import { formatMoney, stateAt } from "../../client/outcry.js";
import { art } from "../common/art.js";
import { clockReady, keepLoading, outcry } from "../common/connection.js";
import { drawCountdown, onTick } from "../common/countdown.js";
import { byId, flash, setLabel, setText } from "../common/dom.js";
import { isBuyer } from "../common/identity.js";
import { drawHeader } from "../common/shell.js";
import { RESERVES, count, duration, isOver, metadataText, priceLabel, sentence } from "../common/words.js";
import { BidForm } from "./bid-form.js";
import { History } from "./history.js";
import { resultNotice, standingNotice, terms } from "./notices.js";

/** @import { AuctionState, Order, Standing } from "../../client/outcry.js" */
/** @import { Lot } from "../common/types.js" */

/** The history is read at each new version. This makes up for a read that failed. */
const REREAD_EVERY_MS = 30_000;

const path = `/v1/auctions/${location.pathname.split("/")[2]}`;

/** @param {Lot} lot */
function describe(lot) {
  document.title = `${lot.title} · Outcry`;
  setText(byId("eyebrow"), [metadataText(lot, "category"), lot.id].filter(Boolean).join(" · "));
  setText(byId("title"), lot.title);
  setText(byId("description"), metadataText(lot, "description"));
  byId("art").replaceChildren(art(lot));
}

/** @param {Lot} lot */
function run(lot) {
  const [form, history] = [new BidForm(lot), new History()];
  let firstEnd = Date.parse(lot.ends_at);
  /** @type {Standing | undefined} */
  let standing;
  /** @type {Order | undefined} */
  let order;

  const tick = () => drawCountdown(lot, byId("countdown-label"), byId("countdown"));

  function draw() {
    const extension = Date.parse(lot.ends_at) - firstEnd;
    setText(byId("price-label"), priceLabel(lot));
    setText(byId("price"), formatMoney(lot.price, lot.currency));
    setText(byId("bid-count"), count(lot.bid_count, "bid"));
    setText(byId("terms"), terms(lot));
    setLabel(byId("reserve"), "tag", RESERVES[lot.reserve]);
    const isExtended = extension > 0 && !isOver(lot);
    setLabel(
      byId("extension"),
      "tag",
      isExtended ? { text: `Extended by ${duration(extension)}`, tone: "warn" } : undefined,
    );
    setLabel(byId("standing"), "notice", standingNotice(lot, standing));
    setLabel(byId("result"), "notice", resultNotice(lot, standing, order));
    form.draw(lot);
    tick();
  }

  const reread = keepLoading(async () => {
    // Until the first bid, staff may edit what no state carries.
    if (lot.bid_count === 0) {
      const read = await outcry.request("GET", path);
      if (read.version >= lot.version) lot = stateAt(read, outcry.now());
      describe(lot);
      draw();
    }
    await history.load(lot);
  }, REREAD_EVERY_MS);

  /** @param {AuctionState} state */
  function change(state) {
    if (state.version < lot.version) return;
    const news = [];
    if (state.price !== lot.price) {
      flash(byId("price"));
      news.push(`The price is ${formatMoney(state.price, state.currency)}.`);
    }
    if (Date.parse(state.ends_at) > Date.parse(lot.ends_at)) {
      flash(byId("extension"));
      news.push("The auction is extended.");
    }
    if (news.length > 0) setText(byId("announcer"), news.join(" "));
    const isNewer = state.version > lot.version;
    lot = { ...lot, ...state };
    firstEnd = Math.min(firstEnd, Date.parse(lot.ends_at));
    draw();
    if (isNewer) reread();
  }

  describe(lot);
  draw();
  byId("lot").hidden = false;
  onTick(tick);
  outcry.watch(lot.id, change);
  if (!isBuyer) return;
  outcry.onStanding((news) => {
    if (news.id !== lot.id) return;
    standing = news;
    history.recognise(news.alias);
    draw();
  });
  outcry.onOrder((news) => {
    if (news.auction !== lot.id) return;
    order = news;
    draw();
  });
}

drawHeader({ watches: true });
try {
  const [lot] = await Promise.all([outcry.request("GET", path), clockReady]);
  run(lot);
} catch (error) {
  byId("connection").hidden = true;
  byId("missing").hidden = false;
  setText(byId("missing"), sentence(error));
}
