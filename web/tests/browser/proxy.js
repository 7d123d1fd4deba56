/** The kinds of proxy that stand between people and a gateway. */

import { connect, createServer } from "node:net";
import { listen } from "./site.js";

/**
 * `websocket` and `sse` may be set at any time to "pass", "block", "kill" (just after the first bytes of the answer)
 * or "buffer". `strand()` leaves open connections looking open, and `loseAnswerTo` drops one answer.
 */
export async function startProxy(t, port, modes) {
  const links = new Set();
  const proxy = { ...modes, strand: () => links.forEach((link) => (link.mode = "buffer")) };
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    const link = { mode: "pass", end: () => (near.destroy(), far.destroy(), links.delete(link)) };
    links.add(link);
    near.on("data", (bytes) => {
      const line = bytes.toString("latin1", 0, 200).split("\r\n")[0];
      if (line.startsWith("GET /v1/ws")) link.mode = proxy.websocket;
      if (line.startsWith("GET /v1/sse")) link.mode = proxy.sse;
      if (proxy.loseAnswerTo?.test(line)) [link.mode, proxy.loseAnswerTo] = ["lose", undefined];
      if (link.mode === "block") near.end("HTTP/1.1 502 Bad Gateway\r\nconnection: close\r\n\r\n");
      else far.write(bytes);
    });
    far.on("data", (bytes) => {
      if (link.mode === "kill") near.end(bytes);
      else if (link.mode === "lose") near.end("HTTP/1.1 504 Gateway Timeout\r\nconnection: close\r\n\r\n");
      else if (link.mode !== "buffer") near.write(bytes);
    });
    for (const socket of [near, far]) socket.on("error", link.end);
    near.on("close", link.end);
    far.on("close", () => link.mode === "buffer" || near.end());
  });
  proxy.url = `http://127.0.0.1:${await listen(server)}`;
  t.after(() => (server.close(), links.forEach((link) => link.end())));
  return proxy;
}
