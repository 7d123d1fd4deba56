import { formatMoney, parseMoney } from "../../client/outcry.js";
import { ask } from "./dialog.js";

/**
 * Reads a typed amount, and asks where it could mean two. Throws what is wrong with it.
 * @param {string} text
 * @param {string} currency
 * @returns {Promise<number | undefined>} Undefined if the person would not say.
 */
export async function readMoney(text, currency) {
  const reading = parseMoney(text, currency);
  if ("error" in reading) throw new Error(reading.error);
  if ("amount" in reading) return reading.amount;
  const choices = reading.choices.map((value) => ({ text: formatMoney(value, currency), value }));
  return ask("Which amount do you mean?", `In “${text.trim()}” the mark could set off thousands or decimals.`, choices);
}
