import { Listeners } from "./listeners.js";
import { nextChangeAt, stateAt } from "./phase.js";

/** @import { Item } from "./channel.js" */
/** @import { State } from "./types.js" */

/** The gateway's limit for one connection. */
const MAX_IDS = 200;

/** @typedef {Item & { listeners: Listeners<State>, newest?: State, shown?: State }} Entry */

/** @param {string} id */
export function checkId(id) {
  if (typeof id === "string" && /^[\w-]{1,64}$/.test(id)) return id;
  throw new TypeError(`${JSON.stringify(id)} is not an id: use a string of 1 to 64 letters, digits, _ or -`);
}

/** What is watched, and the highest version of each. It is handed the server's time. */
export class Board {
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  #watched = 0;
  /**
   * What the connection should follow, as of the last `settle`.
   * @type {Item[]}
   */
  items = [];
  isSettled = true;

  /**
   * @param {Item} item
   * @param {(state: State) => void} listener
   */
  watch({ type, id }, listener) {
    const key = `${type}:${checkId(id)}`;
    const entry = this.#entries.get(key) ?? { type, id, listeners: new Listeners() };
    const isFirst = entry.listeners.size === 0;
    if (isFirst && this.#watched === MAX_IDS) {
      throw new RangeError(`one client watches up to ${MAX_IDS} ids: stop those that are off the screen`);
    }
    const remove = entry.listeners.add(listener, () => (entry.shown ? [entry.shown] : []));
    this.#entries.set(key, entry);
    if (isFirst) this.#count(1);
    return () => {
      const before = entry.listeners.size;
      remove();
      if (before === 1 && entry.listeners.size === 0) this.#count(-1);
    };
  }

  /** Until now an id that was stopped and watched again has kept its state, and the gateway hears of neither. */
  settle() {
    for (const [key, entry] of this.#entries) if (entry.listeners.size === 0) this.#entries.delete(key);
    const items = [...this.#entries.values()];
    if (items.length !== this.items.length || items.some((item, index) => item !== this.items[index]))
      this.items = items;
    this.isSettled = true;
  }

  /** @param {Item} item */
  get({ type, id }) {
    return this.#entries.get(`${type}:${id}`)?.shown;
  }

  /**
   * @param {State} state
   * @param {number} now
   */
  offer(state, now) {
    const entry = this.#entries.get(`${state.type}:${state.id}`);
    if (!entry || !(state.version > (entry.newest?.version ?? 0))) return;
    entry.newest = state;
    show(entry, stateAt(state, now));
  }

  /**
   * Shows what the clock has changed.
   * @param {number} now
   * @returns {number} When it next changes something.
   */
  tick(now) {
    let next = Infinity;
    for (const entry of this.#entries.values()) {
      if (!entry.newest) continue;
      const state = stateAt(entry.newest, now);
      if (state.status !== entry.shown?.status) show(entry, state);
      next = Math.min(next, nextChangeAt(state));
    }
    return next;
  }

  /** @param {1 | -1} change */
  #count(change) {
    this.#watched += change;
    this.isSettled = false;
  }
}

/**
 * @param {Entry} entry
 * @param {State} state
 */
function show(entry, state) {
  entry.shown = state;
  entry.listeners.emit(state);
}
