import assert from "node:assert/strict";
import { test } from "node:test";
import { rig, until } from "./rig.js";

const distinct = (world, header) => new Set(world.service.seen.map(({ headers }) => headers[header]));

test("a request is on disk, without credentials, before it is sent, and gone once delivered", async (t) => {
  const world = await rig(t);
  const requests = () => world.storage.getAllKeys().filter((key) => key.startsWith("errata.request."));
  let onDisk;
  world.service.answer = () => {
    onDisk = requests().map((key) => world.storage.getItem(key));
    return [201, { id: 7 }];
  };

  const outcome = await (await world.start()).send({
    url: world.service.url,
    json: ["ГРЕЧКА"],
    screen: "Дом",
  });

  assert.deepEqual([outcome.status, outcome.answer], ["Delivered", { status: 201, text: '{"id":7}' }]);
  assert.equal(onDisk.length, 1);
  assert.doesNotMatch(onDisk[0], /token-1/);
  assert.deepEqual(requests(), []);
  const [{ headers, body }] = world.service.seen;
  assert.equal(body.toString(), '["ГРЕЧКА"]');
  assert.equal(headers.authorization, "Bearer token-1");
  assert.equal(decodeURIComponent(headers["x-screen"]), "Дом");
});

test("network errors are retried after 2, 4 and 8 seconds under one key, then held", async (t) => {
  const world = await rig(t);
  world.service.answer = () => "reset";
  const waits = [];
  const realSetTimeout = setTimeout;
  t.mock.method(globalThis, "setTimeout", (callback, delay, ...rest) => {
    const isRetry = /sleep/.test(new Error().stack);
    if (isRetry) waits.push(delay);
    return realSetTimeout(callback, isRetry ? 1 : delay, ...rest);
  });
  const client = await world.start({ retryDelaysMs: undefined });

  const outcome = await client.send({ url: world.service.url, json: 1 });

  assert.equal(outcome.status, "Pending_Sync");
  assert.deepEqual(waits, [2000, 4000, 8000]);
  assert.equal(world.service.seen.length, 4);
  assert.deepEqual(distinct(world, "idempotency-key"), new Set([outcome.id]));
  assert.deepEqual(distinct(world, "x-correlation-id"), new Set([outcome.correlationId]));
});

test("requests made offline go in order when the network returns, after a restart", async (t) => {
  const world = await rig(t);
  world.setOnline(false);
  const { setItem, getAllKeys } = world.storage;
  world.storage.getAllKeys = () => getAllKeys().reverse();
  world.storage.setItem = async (key, value) => {
    await new Promise((resolve) => setTimeout(resolve, value.length > 1000 ? 20 : 0));
    setItem(key, value);
  };
  const bodies = ["slow to save".repeat(100), "b", "c"];
  const before = await world.start();
  const held = await Promise.all(bodies.map((body) => before.send({ url: world.service.url, body })));
  await before.stop();
  assert.deepEqual(new Set(held.map(({ status }) => status)), new Set(["Pending_Sync"]));

  const after = await world.start();
  await after.send({ url: world.service.url, body: "d" });
  assert.deepEqual(world.bodies(), []);
  world.setOnline(true);

  await until(async () => (await after.saved()).length === 0);
  assert.deepEqual(world.bodies(), [...bodies, "d"]);
  assert.equal(world.service.seen[0].headers["idempotency-key"], held[0].id);
});

test("a later request never overtakes one that is being retried", async (t) => {
  const world = await rig(t);
  world.service.answer = () => (world.service.seen.length < 3 ? [502, "Bad Gateway"] : [200]);
  const client = await world.start();

  await Promise.all(["a", "b"].map((body) => client.send({ url: world.service.url, body })));

  assert.deepEqual(world.bodies(), ["a", "a", "a", "b"]);
});

test("a held request goes out when the service returns, with no network event", async (t) => {
  const world = await rig(t);
  world.service.answer = () => "hang";
  const client = await world.start({ syncIntervalMs: 10, timeoutMs: 200, retryDelaysMs: [] });
  assert.equal((await client.send({ url: world.service.url, body: "a" })).status, "Pending_Sync");

  world.service.answer = () => [200];

  await until(() => world.outcomes.at(-1).status === "Delivered");
});

test("Retry-After is obeyed", async (t) => {
  const world = await rig(t);
  world.service.answer = () => [429, {}, { "Retry-After": "120" }];
  const client = await world.start();

  assert.equal((await client.send({ url: world.service.url, body: "a" })).status, "Pending_Sync");
  await client.sync();

  assert.equal(world.service.seen.length, 1);
});

test("a coded failure gives its dialog, blocks nothing, and is retried under the same key", async (t) => {
  const world = await rig(t);
  world.service.answer = ({ body }) => (body.toString() === "a" ? [503, { error_code: "ERR-702" }] : [200]);
  const client = await world.start();

  const failed = await client.send({ url: world.service.url, body: "a" });
  assert.deepEqual([failed.status, failed.dialog.title], ["Failed", "Не удалось прочитать продукт"]);
  assert.equal((await client.send({ url: world.service.url, body: "b" })).status, "Delivered");
  await client.stop();

  world.service.answer = () => [200];
  const restarted = await world.start();
  await restarted.sync();
  assert.equal(restarted.describe((await restarted.saved())[0].answer).error_code, "ERR-702");
  const doubleTap = await Promise.all([restarted.retry(failed.id), restarted.retry(failed.id)]);

  assert.deepEqual(new Set(doubleTap.map(({ status }) => status)), new Set(["Delivered"]));
  assert.deepEqual(world.bodies(), ["a", "b", "a"]);
  assert.equal(world.service.seen[2].headers["idempotency-key"], failed.id);
});

test("a redirect is not taken for a delivery", async (t) => {
  const world = await rig(t);
  world.service.answer = ({ url }) => (url === "/login" ? [200] : [302, "", { Location: "/login" }]);

  assert.equal((await (await world.start()).send({ url: world.service.url, body: "a" })).status, "Failed");
});

test("an expired session holds the request until the user signs in again", async (t) => {
  const world = await rig(t);
  world.service.answer = ({ headers }) => (headers.authorization === "Bearer token-2" ? [200] : [401]);
  const client = await world.start();

  const held = await client.send({ url: world.service.url, body: "a" });
  assert.deepEqual([held.status, held.dialog.ui_component], ["Pending_Sync", "LoginRedirect"]);
  world.session = { user: "anna", headers: { Authorization: "Bearer token-2" } };
  await client.sessionRefreshed();

  assert.equal(world.outcomes.at(-1).status, "Delivered");
});

test("one user's request is never sent or listed as another's", async (t) => {
  const world = await rig(t);
  const anna = world.session;
  world.setOnline(false);
  const client = await world.start();
  await client.send({ url: world.service.url, body: "anna's" });

  world.session = { user: "boris", headers: { Authorization: "Bearer boris" } };
  world.setOnline(true);
  await client.send({ url: world.service.url, body: "boris's" });
  assert.deepEqual([world.bodies(), await client.saved()], [["boris's"], []]);

  world.session = anna;
  await client.sessionRefreshed();
  assert.equal(world.service.seen[1].headers.authorization, "Bearer token-1");
});

test("a request made while signed out never gets the next user's credentials", async (t) => {
  const world = await rig(t);
  const anna = world.session;
  world.session = null;
  world.service.answer = ({ headers }) => (headers.authorization ? [200] : [401]);
  world.setOnline(false);
  const client = await world.start();
  await client.send({ url: world.service.url, body: "nobody's" });

  world.session = anna;
  world.setOnline(true);

  assert.equal((await client.send({ url: world.service.url, body: "anna's" })).status, "Delivered");
  assert.equal((await client.saved())[0].answer.status, 401);
});

test("a dismissed request is not sent", async (t) => {
  const world = await rig(t);
  world.setOnline(false);
  const client = await world.start();
  const { id } = await client.send({ url: world.service.url, body: "a" });

  await client.dismiss(id);
  world.setOnline(true);
  await (await world.start()).sync();

  assert.deepEqual(world.bodies(), []);
  await assert.rejects(client.retry(id), /delivered or dismissed/);
});

test("stopping does not announce a held request again", async (t) => {
  const world = await rig(t);
  world.setOnline(false);
  const client = await world.start();

  const outcome = await client.send({ url: world.service.url, json: 1 });
  await client.stop();

  assert.deepEqual(world.outcomes, [outcome]);
});
