// Bun's built-in pub/sub. With TICK_MS set it also coalesces by hand, and passes extensions at once.
const tickMs = Number(process.env.TICK_MS ?? 0);
/** @type {Map<string, string>} */
const unsent = new Map();
/** @type {Map<string, string>} */
const ends = new Map();

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: Number(process.env.PORT),
  tls: { cert: Bun.file("certificate.pem"), key: Bun.file("key.pem"), lowMemoryMode: true },
  fetch(request, server) {
    const [, role, ids] = new URL(request.url).pathname.split("/");
    if (!server.upgrade(request, { data: { role, ids } })) return new Response(null, { status: 426 });
  },
  websocket: {
    data: /** @type {{ role: string, ids: string }} */ ({}),
    open(socket) {
      if (socket.data.role === "watch") socket.data.ids.split(",").forEach((id) => socket.subscribe(id));
    },
    message(socket, message) {
      const id = socket.data.ids;
      const state = String(message);
      if (tickMs > 0) {
        const { ends_at } = JSON.parse(state);
        if (ends.get(id) === ends_at) return void unsent.set(id, state);
        ends.set(id, ends_at);
        unsent.delete(id);
      }
      server.publish(id, state);
    },
  },
});

if (tickMs > 0) {
  setInterval(() => {
    unsent.forEach((state, id) => server.publish(id, state));
    unsent.clear();
  }, tickMs);
}
