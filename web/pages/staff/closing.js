import { outcry } from "../common/connection.js";
import { h, setText } from "../common/dom.js";
import { REASON, openForm } from "./form.js";
import { panel } from "./panel.js";

/** @type {Record<string, string>} */
const CAUSES = { admin: "by an admin", clock_leap: "because the database's clock leapt", restore: "after a restore" };

const HOLD = {
  title: "Hold closing",
  text: "No lot closes, no drop sells, and no order is charged or expires until you release it.",
  verb: "Hold",
};
const RELEASE = {
  title: "Release closing",
  text: "Soft-close lots that fell due are extended. The others that are past their end close at once.",
  verb: "Release",
};

export function closingPanel() {
  let isHeld = false;
  const click = () => {
    const held = !isHeld;
    openForm({
      ...(held ? HOLD : RELEASE),
      fields: [REASON],
      submit: ({ reason }) => outcry.request("PUT", "/v1/closing", { body: { held, reason } }),
    });
  };
  const [status, button] = [h("p", { class: "empty" }), h("button", { click, hidden: true })];
  return panel({
    id: "closing",
    title: "Closing",
    tools: [button],
    content: [status],
    load: async () => {
      const { held, since, cause } = await outcry.request("GET", "/v1/closing");
      [isHeld, button.hidden] = [held, false];
      setText(
        status,
        held ? `Held ${CAUSES[cause]}, since ${new Date(since).toLocaleString()}.` : "Lots close on time.",
      );
      status.className = held ? "notice warn" : "empty";
      setText(button, (held ? RELEASE : HOLD).title);
    },
  });
}
