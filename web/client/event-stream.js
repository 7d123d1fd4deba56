/** The gateway's largest event is 16 KiB. */
const MAX_EVENT_CHARS = 1 << 20;

/** Splits Server-Sent Events into their data, however the text is cut into chunks. */
export class EventStreamParser {
  #rest = "";

  /** Whether the text so far stops in the middle of an event. */
  get isMidEvent() {
    return /^data/m.test(this.#rest);
  }

  /** @param {string} chunk */
  push(chunk) {
    const events = (this.#rest + chunk).split(/\r?\n\r?\n/);
    this.#rest = events.pop() ?? "";
    if (this.#rest.length > MAX_EVENT_CHARS) throw new RangeError("an event is too long");
    return events.map(dataOf).filter((data) => data !== "");
  }
}

/** @param {string} event */
function dataOf(event) {
  const lines = event.split(/\r?\n/).filter((line) => line.startsWith("data:"));
  return lines.map((line) => line.replace(/^data: ?/, "")).join("\n");
}
