// The fridge's app, in a terminal. Each run is a cold start, and prints what became of each request.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ErrataClient } from "../../sdk/js/dist/index.js";

const USAGE = `node phone.mjs [--offline] add PRODUCT... | open | retry
It needs ERRATA_URL, FRIDGE_URL, PHONE_KEY (a mobile key) and PHONE_DIR (a folder for its storage).`;

const { ERRATA_URL, FRIDGE_URL, PHONE_KEY, PHONE_DIR } = process.env;
const offline = process.argv.includes("--offline");
const [command, ...products] = process.argv.slice(2).filter((word) => word !== "--offline");
if (!(ERRATA_URL && FRIDGE_URL && PHONE_KEY && PHONE_DIR && ["add", "open", "retry"].includes(command))) {
  console.error(USAGE);
  process.exit(2);
}

const file = (key) => join(PHONE_DIR, key);
mkdirSync(PHONE_DIR, { recursive: true, mode: 0o700 });

const client = await ErrataClient.start({
  portalUrl: ERRATA_URL,
  mobileKey: PHONE_KEY,
  storage: {
    getItem: (key) => (existsSync(file(key)) ? readFileSync(file(key), "utf8") : null),
    setItem: (key, value) => {
      writeFileSync(file("draft"), value);
      renameSync(file("draft"), file(key));
    },
    removeItem: (key) => rmSync(file(key), { force: true }),
    getAllKeys: () => readdirSync(PHONE_DIR),
  },
  connectivity: (listener) => {
    listener({ is_internet_reachable: !offline, connection_type: offline ? "none" : "wifi" });
    return () => {};
  },
  session: () => ({ user: "usr_204", headers: { Authorization: "Bearer demo-token-1" } }),
  application: { name: "fridge", version: "1.0.0" },
  device: () => ({ platform: "node", os_version: process.version, device_model: "Terminal" }),
  onOutcome: (outcome) => console.log(JSON.stringify(outcome)),
});

if (command === "add") {
  await client.send({ url: `${FRIDGE_URL}/api/v1/fridge/add-by-text`, json: { products }, screen: "AddProduct" });
} else if (command === "retry") {
  const failed = (await client.saved()).filter((request) => request.status === "Failed");
  for (const { id } of failed) await client.retry(id);
}
await client.sync();
await client.stop();
