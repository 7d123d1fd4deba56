/** The forms that create and edit lots and drops. */

import { newKey } from "../../client/api.js";
import { formatMoney } from "../../client/outcry.js";
import { outcry } from "../common/connection.js";
import { readMoney } from "../common/read-money.js";
import { Withdrawn, openForm } from "./form.js";

/** @import { Lot } from "../common/types.js" */
/** @import { Field, Values } from "./form.js" */

/** @type {Field} */
const TITLE = { name: "title", label: "Title", input: { required: true } };
/** @type {Field} */
const CURRENCY = {
  name: "currency",
  label: "Currency",
  value: "USD",
  half: true,
  input: { required: true, pattern: " *[A-Za-z]{3} *" },
};

/**
 * @param {string} name
 * @param {string} label
 * @param {{ value?: string, required?: boolean }} [more]
 * @returns {Field}
 */
function moneyField(name, label, { value, required = true } = {}) {
  return { name, label, value, half: true, input: { inputmode: "decimal", required } };
}

/**
 * @param {string} name
 * @param {string} label
 * @param {string} value
 * @returns {Field}
 */
export function numberField(name, label, value, min = "1") {
  return { name, label, value, half: true, input: { type: "number", min, required: true } };
}

/**
 * The amounts that were filled in, in minor units.
 * @param {Field[]} fields
 * @param {Values} values
 * @param {string} currency
 */
async function readAmounts(fields, values, currency) {
  /** @type {Record<string, number>} */
  const amounts = {};
  for (const { name, label } of fields.filter(({ name, input }) => input?.inputmode === "decimal" && values[name])) {
    const amount = await readMoney(values[name], currency).catch((error) => {
      throw new Error(`${label}: ${error.message}`);
    });
    if (amount === undefined) throw new Withdrawn();
    amounts[name] = amount;
  }
  return amounts;
}

/**
 * @param {string} title
 * @param {string} path
 * @param {Field[]} fields
 * @param {(values: Values) => object} terms
 */
function openCreation(title, path, fields, terms) {
  // One id for the life of the form, and one start while no answer has come, so that sending it twice makes one lot.
  const id = newKey().slice(0, 13);
  /** @type {number | undefined} */
  let sentAt;
  const submit = async (/** @type {Values} */ values) => {
    const { title, currency, minutes } = values;
    const amounts = await readAmounts(fields, values, currency);
    const ends_at = new Date((sentAt ??= outcry.now()) + Number(minutes) * 60_000);
    const body = { id, title, currency, ends_at, ...amounts, ...terms(values) };
    await outcry.request("POST", path, { body }).catch((error) => {
      if (error.status === 400) sentAt = undefined;
      throw error;
    });
  };
  openForm({ title, verb: "Create", fields, submit });
}

export function createLot() {
  const bidding = { maximum: "Maximum", flat: "Flat" };
  const fields = [
    TITLE,
    { name: "description", label: "Description (optional)" },
    CURRENCY,
    moneyField("starting_price", "Starting price"),
    moneyField("increment", "Increment"),
    moneyField("reserve_price", "Reserve (optional)", { required: false }),
    numberField("minutes", "Ends in minutes", "10"),
    numberField("soft_close", "Soft close in seconds", "120", "0"),
    { name: "bidding", label: "Bidding", options: bidding, half: true },
    { name: "group", label: "Group (optional)", half: true },
  ];
  openCreation("New lot", "/v1/auctions", fields, ({ description, group, bidding, soft_close }) => ({
    group,
    bidding,
    metadata: description && { description },
    soft_close: { window_seconds: Number(soft_close), extend_seconds: Number(soft_close) || undefined },
  }));
}

export function createDrop() {
  const fields = [
    TITLE,
    CURRENCY,
    moneyField("price", "Price"),
    numberField("stock", "Stock", "50"),
    numberField("per_buyer", "Limit for one buyer", "1"),
    numberField("minutes", "Ends in minutes", "10"),
  ];
  openCreation("New drop", "/v1/sales", fields, ({ stock, per_buyer }) => ({
    stock: Number(stock),
    per_buyer: Number(per_buyer),
  }));
}

/** @param {Lot} lot */
export function editLot({ id, title, currency, starting_price, increment }) {
  const tiers = Array.isArray(increment) ? increment : [{ from: 0, step: increment }];
  const stepName = (/** @type {number} */ from) => (from === 0 ? "increment" : `increment_${from}`);
  const stepFields = tiers.map(({ from }) => {
    const label = tiers.length === 1 ? "Increment" : `Increment from ${formatMoney(from, currency)}`;
    return moneyField(stepName(from), label, { required: false });
  });
  const fields = [
    { ...TITLE, value: title },
    moneyField("starting_price", "Starting price", { required: false }),
    ...stepFields,
    moneyField("reserve_price", "Reserve", { required: false }),
  ];
  openForm({
    title: `Edit ${title}`,
    text: `It starts at ${formatMoney(starting_price, currency)}. An amount left blank stays as it is.`,
    verb: "Save",
    fields,
    submit: async (values) => {
      const amounts = await readAmounts(fields, values, currency);
      const steps = tiers.map(({ from, step }) => ({ from, step: amounts[stepName(from)] ?? step }));
      const body = {
        title: values.title,
        starting_price: amounts.starting_price,
        reserve_price: amounts.reserve_price,
        increment: stepFields.some(({ name }) => name in amounts) ? steps : undefined,
      };
      await outcry.request("PATCH", `/v1/auctions/${id}`, { body });
    },
  });
}
