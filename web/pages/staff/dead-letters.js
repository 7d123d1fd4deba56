import { list, outcry } from "../common/connection.js";
import { Table } from "../common/table.js";
import { openForm } from "./form.js";
import { panel } from "./panel.js";

/**
 * @typedef {object} Letter
 * @property {string} id
 * @property {number} attempts
 * @property {string | null} last_error
 * @property {{ type: string }} event
 * @property {{ id: string, url: string }} webhook
 */

/**
 * @param {Letter["webhook"]} webhook
 * @param {string} [delivery] Without one, all of the endpoint's dead letters.
 */
function redeliver(webhook, delivery) {
  openForm({
    title: delivery ? "Redeliver this event" : "Redeliver every dead letter",
    text: `To ${webhook.url}`,
    verb: "Redeliver",
    submit: () => outcry.request("POST", `/v1/webhooks/${webhook.id}/redeliver`, { body: { delivery } }),
  });
}

export function deadLettersPanel() {
  const table = new Table({
    label: "Dead letters",
    empty: "No webhook has been given up on.",
    key: (/** @type {Letter} */ { webhook, id }) => `${webhook.id} ${id}`,
    columns: [
      { head: "Event", text: ({ event }) => event.type },
      { head: "Endpoint", text: ({ webhook }) => webhook.url },
      { head: "Last error", text: ({ last_error }) => last_error ?? "", class: "muted" },
      { head: "Tries", text: ({ attempts }) => String(attempts), class: "number" },
    ],
    actions: [
      { text: "Redeliver", run: ({ webhook, id }) => redeliver(webhook, id) },
      { text: "Redeliver all", run: ({ webhook }) => redeliver(webhook) },
    ],
  });
  /** @param {Letter["webhook"]} webhook */
  async function lettersOf(webhook) {
    const letters = await list(`/v1/webhooks/${webhook.id}/deliveries`, { status: "dead", limit: "100" });
    return letters.map((letter) => ({ ...letter, webhook }));
  }
  const load = async () => table.draw((await Promise.all((await list("/v1/webhooks")).map(lettersOf))).flat());
  return panel({ id: "dead-letters", title: "Dead letters", content: [table.element], load });
}
