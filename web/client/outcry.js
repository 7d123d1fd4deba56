/** Follows auctions over one event stream for each id. */
export class Outcry {
  #gatewayUrl;

  /** @param {{ gatewayUrl: string }} options */
  constructor({ gatewayUrl }) {
    this.#gatewayUrl = gatewayUrl;
  }

  /**
   * @param {string} id
   * @param {(state: object) => void} listener
   */
  watch(id, listener) {
    const source = new EventSource(`${this.#gatewayUrl}/v1/sse?auctions=${encodeURIComponent(id)}`);
    source.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "auction") listener(message);
    };
    return () => source.close();
  }
}
