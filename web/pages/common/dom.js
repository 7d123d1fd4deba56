/** Builds elements. Strings only ever become text. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined | ((event: Event) => unknown)>} [attributes] A function listens
 *   to the event of that name.
 * @param {...(Node | string)} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (typeof value === "string") element.setAttribute(name, value);
    else if (value) element.setAttribute(name, "");
  }
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Leaves unchanged text alone, which spares a layout and keeps screen readers from repeating it.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @typedef {{ text: string, tone?: "good" | "bad" | "warn" }} Label */

/**
 * Shows a coloured label, or hides the element if there is none.
 * @param {HTMLElement} element
 * @param {"tag" | "notice"} kind
 * @param {Label | undefined} label
 */
export function setLabel(element, kind, label) {
  element.hidden = !label;
  element.className = `${kind} ${label?.tone ?? ""}`;
  setText(element, label?.text ?? "");
}

/**
 * Puts these children in this order, and moves as few as it can, since a moved element loses the focus.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(/** @type {Element[]} */ (children));
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @type {WeakMap<HTMLElement, number>} */
const flashTimers = new WeakMap();

/**
 * Draws the eye to a change. A fade would repaint the catalogue on every frame, and this does so twice.
 * @param {HTMLElement} element
 */
export function flash(element) {
  const FLASH_MS = 900;
  clearTimeout(flashTimers.get(element));
  element.dataset.changed = "";
  flashTimers.set(
    element,
    setTimeout(() => delete element.dataset.changed, FLASH_MS),
  );
}
