// Serves one failing request under the Node SDK, whose DSN is in SENTRY_DSN.
import http from "node:http";
import { once } from "node:events";
import * as Sentry from "@sentry/node";

Sentry.init({ release: "orders@2.1.0", environment: "staging" });

function charge() {
  throw new TypeError("the card has no number", { cause: new RangeError("too short") });
}

const server = http.createServer(async (request, response) => {
  // The SDK sees a body only through "data" events.
  await once(request.on("data", () => {}), "end");
  try {
    charge();
  } catch (error) {
    Sentry.captureException(error, { tags: { error_code: "ERR-602", correlation_id: "c-node" }, user: { id: 204 } });
  }
  response.end();
});

server.listen(0, "127.0.0.1", async () => {
  await fetch(`http://127.0.0.1:${server.address().port}/api/v1/pay?order=7`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: '{"sum": 1.10}',
  });
  process.exit((await Sentry.close(30_000)) ? 0 : 1);
});
