import { keepLoading } from "../common/connection.js";
import { h, setText } from "../common/dom.js";
import { sentence } from "../common/words.js";
import { onAction } from "./form.js";

/**
 * A section of the console that reloads itself, and at once after any action.
 * @param {object} panel
 * @param {string} panel.id
 * @param {string} panel.title
 * @param {HTMLElement[]} [panel.tools]
 * @param {HTMLElement[]} panel.content
 * @param {() => Promise<unknown>} panel.load
 * @param {number} [panel.everyMs]
 */
export function panel({ id, title, tools = [], content, load, everyMs = 4000 }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const reload = async () => {
    await load();
    setText(problem, "");
  };
  onAction(keepLoading(reload, everyMs, (error) => setText(problem, sentence(error))));
  const head = h("header", {}, h("h2", { id: `${id}-title` }, title), h("div", { class: "tools" }, ...tools));
  return h("section", { id, class: "panel", "aria-labelledby": `${id}-title` }, head, problem, ...content);
}
