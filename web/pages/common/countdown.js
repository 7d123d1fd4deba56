import { outcry } from "./connection.js";
import { setText } from "./dom.js";
import { countdown } from "./words.js";

/** @import { AuctionState, SaleState } from "../../client/outcry.js" */

const TICK_MS = 200;

/** @param {() => void} draw */
export function onTick(draw) {
  setInterval(() => document.hidden || draw(), TICK_MS);
}

/**
 * @param {AuctionState | SaleState} state
 * @param {HTMLElement} label
 * @param {HTMLElement} figure
 */
export function drawCountdown(state, label, figure) {
  const shown = countdown(state, outcry.now());
  setText(label, shown.label);
  setText(figure, shown.text);
  figure.classList.toggle("urgent", shown.urgent);
}
