import { h } from "./dom.js";

let opened = 0;

/**
 * Opens a modal dialog, which the browser gives the focus, Escape and an inert page behind.
 * @param {string} title
 * @param {...Node} content
 */
export function openDialog(title, ...content) {
  const id = `dialog-${++opened}`;
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-labelledby": id, close: () => dialog.remove() },
    h("h2", { id }, title),
    ...content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} text */
export function closeButton(text) {
  /** @type {HTMLButtonElement} */
  const button = h("button", { type: "button", click: () => button.closest("dialog")?.close() }, text);
  return button;
}

/**
 * The focus starts on Cancel, so that a second press of Enter commits to nothing.
 * @template T
 * @param {string} title
 * @param {string} text
 * @param {{ text: string, value: T }[]} choices
 * @returns {Promise<T | undefined>}
 */
export function ask(title, text, choices) {
  return new Promise((resolve) => {
    const buttons = choices.map(({ text, value }) => {
      const click = () => {
        resolve(value);
        dialog.close();
      };
      return h("button", { class: "primary", click }, text);
    });
    const actions = h("div", { class: "actions" }, closeButton("Cancel"), ...buttons);
    const dialog = openDialog(title, h("p", { class: "muted" }, text), actions);
    dialog.addEventListener("close", () => resolve(undefined));
  });
}
