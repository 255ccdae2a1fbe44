import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { ErrataClient, memoryStorage } from "../dist/index.js";

const entry = (title, ui_component = "ModalAlert") => ({
  ui_component,
  title,
  message: `${title}.`,
  allow_retry: true,
});

export const DIRECTORY = {
  version: "1.1.0",
  synced_at: "2027-01-04T09:00:00.000Z",
  errors: {
    "ERR-401": entry("Войдите снова", "LoginRedirect"),
    "ERR-702": entry("Не удалось прочитать продукт"),
    "ERR-777": entry("Новое окно", "Hologram"),
    "ERR-999": entry("Неизвестная ошибка"),
  },
};

/** A loopback server. `answer` returns [status, body, headers], "reset" or "hang". */
async function serve(t, answer) {
  const peer = { seen: [], answer };
  const server = createServer(async (request, response) => {
    const seen = { url: request.url, headers: request.headers, body: await buffer(request) };
    peer.seen.push(seen);
    const reply = await peer.answer(seen);
    if (reply === "reset") request.socket.destroy();
    else if (reply !== "hang") {
      const [status, body = {}, headers = {}] = reply;
      response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
    }
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  peer.url = `http://127.0.0.1:${server.address().port}`;
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return peer;
}

/** A phone with its storage and network, a service, and a stand-in for the portal. */
export async function rig(t) {
  const listeners = new Set();
  const clients = [];
  t.after(() => Promise.all(clients.map((client) => client.stop())));
  const world = {
    storage: memoryStorage(),
    session: { user: "anna", headers: { Authorization: "Bearer token-1" } },
    network: { is_internet_reachable: true, connection_type: "cellular" },
    outcomes: [],
    errors: [],
    service: await serve(t, () => [201]),
    portal: await serve(t, ({ url, headers }) => {
      if (url === "/api/v1/client-logs") return [200, { accepted: 1 }];
      return headers["if-none-match"] === '"one"' ? [304, ""] : [200, DIRECTORY, { ETag: '"one"' }];
    }),
    logs: () =>
      world.portal.seen.filter(({ url }) => url.endsWith("-logs")).map(({ body }) => JSON.parse(body)),
    bodies: () => world.service.seen.map(({ body }) => body.toString()),
    setOnline(online) {
      world.network = { ...world.network, is_internet_reachable: online };
      for (const listener of listeners) listener(world.network);
    },
    async start(options = {}) {
      const client = await ErrataClient.start({
        portalUrl: world.portal.url,
        mobileKey: "mobile-key",
        storage: world.storage,
        session: () => world.session,
        connectivity(listener) {
          listeners.add(listener);
          listener(world.network);
          return () => listeners.delete(listener);
        },
        onOutcome: (outcome) => world.outcomes.push(outcome),
        onError: (error) => world.errors.push(error),
        retryDelaysMs: [1, 1, 1],
        ...options,
      });
      clients.push(client);
      return client;
    },
  };
  return world;
}

export async function until(condition) {
  const deadline = performance.now() + 20_000;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`Never became true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
}
