/** The header of every page: where to go, how live the prices are, and who the visitor is. */

import { outcry } from "./connection.js";
import { ask } from "./dialog.js";
import { h, setText } from "./dom.js";
import { become, identities, me } from "./identity.js";

const PLACES = { "/": "Catalogue", "/drops": "Drops", "/staff": "Staff", "/docs": "API" };
const STATUSES = { connecting: "Connecting", live: "Live", polling: "Polling", stale: "Prices may be old" };

/** @param {{ watches: boolean }} page Whether it follows anything live. */
export function drawHeader({ watches }) {
  const status = h("span", { id: "connection", class: "connection", role: "status", hidden: !watches });
  outcry.onStatus((now) => {
    status.dataset.status = now;
    setText(status, STATUSES[now]);
  });
  // Only the demo has a sign-in, so elsewhere nothing that needs one is offered.
  const isWatchOnly = document.body.classList.toggle("watch-only", identities.length === 0);
  const places = Object.entries(PLACES).filter(([href]) => !isWatchOnly || href !== "/staff");
  const links = places.map(([href, name]) =>
    h("a", { href, "aria-current": href === location.pathname ? "page" : undefined }, name),
  );
  const people = identities.map((identity) => {
    const click = () => become(identity === me ? undefined : identity);
    return h("button", { "aria-pressed": String(identity === me), click }, identity.name);
  });
  const label = h("span", { id: "people-label", class: "muted" }, me ? "You are" : "Try it as");
  document.body.prepend(
    h("a", { class: "skip", href: "#main" }, "Skip to the content"),
    h(
      "header",
      { class: "masthead" },
      h(
        "a",
        { class: "brand", href: "/" },
        h("img", { src: "/pages/common/mark.svg", alt: "" }),
        h("span", {}, "Outcry"),
      ),
      h("nav", { "aria-label": "Pages" }, ...links),
      status,
      h("div", { class: "people", role: "group", "aria-labelledby": label.id, hidden: !people[0] }, label, ...people),
    ),
  );
}

export async function askToBecomeBuyer() {
  const buyers = identities.filter(({ roles }) => roles.includes("buyer"));
  const choices = buyers.map((buyer) => ({ text: buyer.name, value: buyer }));
  const buyer = await ask("Who are you?", "Pick a demo buyer. Another tab can be someone else.", choices);
  if (buyer) become(buyer);
}
