/** Device clocks drift by less than this many milliseconds in one. */
const DRIFT = 1e-4;

/**
 * The server's time, as an offset from a monotonic clock, which nobody can set.
 * Each timestamp bounds the offset: it was made after its request left and before its answer came.
 */
export class ServerClock {
  #low = -Infinity;
  #high = Infinity;
  #learntAt = 0;

  /**
   * @param {number} serverTime
   * @param {number} receivedAt
   * @param {number} [askedAt] Absent for a timestamp that came unasked.
   */
  learn(serverTime, receivedAt, askedAt = -Infinity) {
    if (Number.isNaN(serverTime)) return;
    const drift = (receivedAt - this.#learntAt) * DRIFT;
    const [low, high] = [serverTime - receivedAt, serverTime - askedAt];
    const [bothLow, bothHigh] = [Math.max(low, this.#low - drift), Math.min(high, this.#high + drift)];
    // Bounds that disagree mean that the monotonic clock stood still in a sleep, or that the server's was set.
    [this.#low, this.#high] = bothLow <= bothHigh ? [bothLow, bothHigh] : [low, high];
    this.#learntAt = receivedAt;
  }

  /** The most that `read` can be off by. */
  get errorMs() {
    return (this.#high - this.#low) / 2;
  }

  /**
   * @param {number} now
   * @returns {number | undefined} Undefined until the first timestamp.
   */
  read(now) {
    if (this.#low === -Infinity) return undefined;
    return now + this.#low + (this.#high === Infinity ? 0 : this.errorMs);
  }
}
