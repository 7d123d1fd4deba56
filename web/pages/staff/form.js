import { closeButton, openDialog } from "../common/dialog.js";
import { h, setText } from "../common/dom.js";
import { sentence } from "../common/words.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} [value]
 * @property {Record<string, string>} [options] Values and their labels, for a drop-down list.
 * @property {Record<string, string | boolean>} [input] More attributes.
 * @property {boolean} [half] Shares its line with another field.
 */

/** @typedef {Record<string, string>} Values */

/** @type {Field} */
export const REASON = { name: "reason", label: "Reason, for the audit log" };

/** Thrown by a submission that the person backed out of. The form stays, with no complaint. */
export class Withdrawn extends Error {}

/** @param {Field} field */
function control({ name, label, value = "", options, input, half }) {
  const choices = Object.entries(options ?? {}).map(([key, text]) =>
    h("option", { value: key, selected: key === value }, text),
  );
  const element = options
    ? h("select", { name }, ...choices)
    : h("input", { name, value, autocomplete: "off", ...input });
  return h("label", { class: half ? "half" : undefined }, h("span", {}, label), element);
}

/**
 * Asks for what an action needs. The dialog stays open, showing the cause, until `submit` succeeds.
 * @param {object} form
 * @param {string} form.title
 * @param {string} [form.text]
 * @param {string} form.verb
 * @param {Field[]} [form.fields]
 * @param {(values: Values) => Promise<unknown>} form.submit Given the fields that are not blank, trimmed.
 */
export function openForm({ title, text = "", verb, fields = [], submit }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const button = h("button", { class: "primary" }, verb);
  const actions = h("div", { class: "actions" }, closeButton("Back"), button);
  const form = h("form", { class: "fields", submit: send }, ...fields.map(control), problem, actions);
  const dialog = openDialog(title, h("p", { class: "muted" }, text), form);

  /** @param {Event} event */
  async function send(event) {
    event.preventDefault();
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    const entries = Array.from(new FormData(form), ([name, value]) => [name, String(value).trim()]);
    try {
      await submit(Object.fromEntries(entries.filter(([, value]) => value !== "")));
      dialog.close();
      dispatchEvent(new CustomEvent("staff-action", { detail: title }));
    } catch (error) {
      setText(problem, error instanceof Withdrawn ? "" : sentence(error));
    }
    button.ariaDisabled = "false";
  }
}

/**
 * @param {(title: string) => void} listener Called after each action that succeeds.
 * @param {AbortSignal} [signal]
 */
export function onAction(listener, signal) {
  addEventListener("staff-action", (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}
