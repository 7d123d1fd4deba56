import { clockReady, keepLoading, list, outcry } from "../common/connection.js";
import { onTick } from "../common/countdown.js";
import { byId, setChildren } from "../common/dom.js";
import { isBuyer } from "../common/identity.js";
import { drawHeader } from "../common/shell.js";
import { Drop } from "./drop.js";

/** @import { Order } from "../../client/outcry.js" */
/** @import { Sale } from "../common/types.js" */

const RELIST_EVERY_MS = 5000;
const MAX_LISTED = 50;

/** @type {Map<string, Drop>} */
const drops = new Map();
/** @type {Map<string, Order>} */
const orders = new Map();

async function relist() {
  /** @type {Sale[]} */
  const sales = await list("/v1/sales", { status: "scheduled,open", limit: String(MAX_LISTED) });
  await clockReady;
  for (const [id, drop] of drops) {
    if (drop.hasOrders || sales.some((sale) => sale.id === id)) continue;
    drop.stop();
    drops.delete(id);
  }
  for (const sale of sales) if (!drops.has(sale.id)) drops.set(sale.id, new Drop(sale));
  orders.forEach(showOrder);
  setChildren(
    byId("drops"),
    Array.from(drops.values(), (drop) => drop.element),
  );
  byId("none").hidden = drops.size > 0;
  byId("connection").hidden = drops.size === 0;
}

/** @param {Order} order */
function showOrder(order) {
  orders.set(order.id, order);
  drops.get(order.sale ?? "")?.showOrder(order);
}

drawHeader({ watches: true });
keepLoading(relist, RELIST_EVERY_MS);
onTick(() => drops.forEach((drop) => drop.tick()));
if (isBuyer) outcry.onOrder(showOrder);
