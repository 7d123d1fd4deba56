import { formatMoney } from "../../client/outcry.js";
import { h } from "../common/dom.js";

/** @import { Line } from "../common/types.js" */

/** The plot is 100 by 100. The last price runs on to the right edge, and the lowest stays clear of the floor. */
const [LAST_X, TOP_Y, BOTTOM_Y] = [92, 6, 92];

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Element} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * The price over time, as steps.
 * @param {Line[]} lines Oldest first.
 * @param {string} currency
 */
export function chart(lines, currency) {
  // The last line of each version holds the price that the bid left.
  const steps = lines.filter((line, index) => line.version !== lines[index + 1]?.version);
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return h("p", { class: "empty" }, "The chart starts with the first bid.");

  const [start, end] = [Date.parse(first.at), Date.parse(last.at)];
  const x = (/** @type {Line} */ { at }) => (LAST_X * (Date.parse(at) - start)) / (end - start || 1);
  // A void can lower the price.
  const amounts = steps.map(({ amount }) => amount);
  const [least, most] = [Math.min(...amounts), Math.max(...amounts)];
  const y = (/** @type {Line} */ { amount }) => TOP_Y + ((BOTTOM_Y - TOP_Y) * (most - amount)) / (most - least || 1);
  const path = `M0 ${y(first)}${steps.map((step) => `H${x(step)}V${y(step)}`).join("")}H100`;
  const [low, high, opening, latest] = [least, most, first.amount, last.amount].map((it) => formatMoney(it, currency));
  const [from, to] = [start, end].map((time) => new Date(time).toLocaleTimeString());

  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    svg("path", { class: "rule", d: `M0 ${TOP_Y}H100M0 ${(TOP_Y + BOTTOM_Y) / 2}H100M0 ${BOTTOM_Y}H100` }),
    svg("path", { class: "area", d: `${path}V100H0Z` }),
    svg("path", { class: "line", d: path }),
    svg("path", { class: "dot", d: `M${x(last)} ${y(last)}h0` }),
  );
  /** @param {string} name @param {string[]} ends */
  const axis = (name, ends) => h("div", { class: name }, ...[...new Set(ends)].map((text) => h("span", {}, text)));
  const summary = `The price went from ${opening} at ${from} to ${latest} at ${to}.`;
  return h(
    "div",
    { class: "plot", role: "img", "aria-label": summary },
    axis("y", [high, low]),
    plot,
    axis("x", [from, to]),
  );
}
