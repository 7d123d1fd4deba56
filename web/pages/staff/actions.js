/** Actions that more than one part of the console offers. */

import { newKey } from "../../client/api.js";
import { outcry } from "../common/connection.js";
import { numberField } from "./create.js";
import { REASON, openForm } from "./form.js";

/** @import { Field, Values } from "./form.js" */

/**
 * What an action is done to. `fields` lets the person choose it.
 * @typedef {{ name: string, path: (values: Values) => string, fields?: Field[] }} Target
 */

/** @param {Target} target */
export function extend({ name, path, fields = [] }) {
  // One key for the life of the form, so that sending it again after a lost answer extends once.
  const idempotencyKey = newKey();
  openForm({
    title: `Extend ${name}`,
    verb: "Extend",
    fields: [...fields, numberField("minutes", "By minutes", "5"), REASON],
    submit: (values) => {
      const body = { seconds: Number(values.minutes) * 60, reason: values.reason };
      return outcry.request("POST", `${path(values)}/extend`, { body, idempotencyKey });
    },
  });
}

/** @param {Target} target */
export function cancel({ name, path, fields = [] }) {
  openForm({
    title: `Cancel ${name}`,
    text: "Watchers see it at once, and it cannot be undone.",
    verb: "Cancel it",
    fields: [...fields, REASON],
    submit: (values) => outcry.request("POST", `${path(values)}/cancel`, { body: { reason: values.reason } }),
  });
}

/** @param {string} buyer */
export function blockPath(buyer) {
  return `/v1/buyers/${encodeURIComponent(buyer)}/block`;
}

/** @param {string} [buyer] */
export function block(buyer) {
  openForm({
    title: "Block a buyer",
    text: "Their bids so far stand, unless you void them.",
    verb: "Block",
    fields: [{ name: "buyer", label: "Buyer", value: buyer, input: { required: true, pattern: ".*\\S.*" } }, REASON],
    submit: ({ buyer, reason }) => outcry.request("PUT", blockPath(buyer), { body: { reason } }),
  });
}
