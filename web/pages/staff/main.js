import { clockReady } from "../common/connection.js";
import { byId, h, setText } from "../common/dom.js";
import { become, identities, me } from "../common/identity.js";
import { drawHeader } from "../common/shell.js";
import { blocksPanel } from "./blocks.js";
import { closingPanel } from "./closing.js";
import { deadLettersPanel } from "./dead-letters.js";
import { onAction } from "./form.js";
import { gatewayPanel } from "./gateway.js";
import { lotsPanel } from "./lots.js";
import { ordersPanel } from "./orders.js";
import { salesPanel } from "./sales.js";

const TOAST_MS = 4000;

function toast() {
  const element = h("p", { class: "toast", role: "status" });
  let timer = 0;
  onAction((title) => {
    setText(element, `Done: ${title}`);
    clearTimeout(timer);
    timer = setTimeout(() => setText(element, ""), TOAST_MS);
  });
  return element;
}

function gate() {
  const admin = identities.find(({ roles }) => roles.includes("admin"));
  const button = h("button", { class: "primary", hidden: !admin, click: () => become(admin) }, "Continue as staff");
  return h("div", { class: "panel empty" }, h("p", {}, "The console needs an admin's token."), button);
}

drawHeader({ watches: false });
await clockReady;
const parts = [closingPanel, gatewayPanel, ordersPanel, lotsPanel, salesPanel, blocksPanel, deadLettersPanel, toast];
byId("console").append(...(me?.roles.includes("admin") ? parts : [gate]).map((part) => part()));
