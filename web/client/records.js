import { Listeners } from "./listeners.js";

/** Past this, the record that changed longest ago is forgotten. */
export const MAX_RECORDS = 5000;

/**
 * One person's standings or orders, each at its highest version, and those who listen to them.
 * @template {{ id: string, version: number }} R
 */
export class Records {
  /** @type {Map<string, R>} */
  byId = new Map();
  /** @type {Listeners<R>} */
  listeners = new Listeners();
  #gist;

  /** @param {(record: R) => string} gist Listeners hear of a record when this changes. */
  constructor(gist) {
    this.#gist = gist;
  }

  /** @param {(record: R) => void} listener */
  listen(listener) {
    return this.listeners.add(listener, () => [...this.byId.values()]);
  }

  /** @param {R} offered An older version may still fill in fields that were missing. */
  offer(offered) {
    const held = this.byId.get(offered.id);
    const record = held && held.version >= offered.version ? { ...offered, ...held } : { ...held, ...offered };
    this.byId.delete(record.id);
    this.byId.set(record.id, record);
    if (this.byId.size > MAX_RECORDS) this.byId.delete(this.byId.keys().next().value ?? "");
    if (!held || this.#gist(held) !== this.#gist(record)) this.listeners.emit(record);
  }
}
