/**
 * Callbacks, of which one that throws harms neither the others nor the client.
 * @template T
 */
export class Listeners {
  /** @type {Set<{ listener: (value: T) => void }>} */
  #entries = new Set();

  get size() {
    return this.#entries.size;
  }

  /**
   * @param {(value: T) => void} listener
   * @param {() => Iterable<T>} [known] What it is told first, once its caller holds the function that removes it.
   */
  add(listener, known = () => []) {
    if (typeof listener !== "function") throw new TypeError("a listener is a function");
    const entry = { listener };
    this.#entries.add(entry);
    queueMicrotask(() => {
      for (const value of known()) this.#tell(entry, value);
    });
    return () => void this.#entries.delete(entry);
  }

  /** @param {T} value */
  emit(value) {
    for (const entry of [...this.#entries]) this.#tell(entry, value);
  }

  /**
   * @param {{ listener: (value: T) => void }} entry
   * @param {T} value
   */
  #tell(entry, value) {
    try {
      if (this.#entries.has(entry)) entry.listener(value);
    } catch (error) {
      console.error(error);
    }
  }
}
