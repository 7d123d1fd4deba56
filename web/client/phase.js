/** A state's status goes by the clock between the server's messages. */

/** @import { State } from "./types.js" */

/**
 * The state as it stands at `now`. At zero an auction is `closing`: only the server knows how it ended.
 * @template {State} S
 * @param {S} state
 * @param {number} now
 * @returns {S} The same object if the clock changes nothing.
 */
export function stateAt(state, now) {
  if (state.status !== "scheduled" && state.status !== "open") return state;
  if (now >= Date.parse(state.ends_at)) return { ...state, status: state.type === "auction" ? "closing" : "ended" };
  if (state.status === "scheduled" && now >= Date.parse(state.starts_at ?? "")) return { ...state, status: "open" };
  return state;
}

/**
 * When the clock next changes the status.
 * @param {State} state
 */
export function nextChangeAt({ status, starts_at = "", ends_at }) {
  return Date.parse(status === "scheduled" ? starts_at : status === "open" ? ends_at : "") || Infinity;
}
