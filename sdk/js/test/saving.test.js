import assert from "node:assert/strict";
import { test } from "node:test";
import { rig } from "./rig.js";

test("audio survives a restart byte for byte, with one boundary for all tries", async (t) => {
  const world = await rig(t);
  const bytes = Uint8Array.from({ length: 1_000_003 }, (_, index) => (index * 7919) % 256);
  const form = { note: "поле 4", audio: { bytes, filename: 'a"\r\n.m4a', contentType: "audio/mp4" } };
  world.service.answer = () => "reset";
  const before = await world.start({ retryDelaysMs: [] });
  await before.send({ url: world.service.url, form });
  await before.stop();

  world.service.answer = () => [200];
  await (await world.start()).sync();

  const [first, last] = [world.service.seen[0], world.service.seen.at(-1)];
  assert.ok(first !== last && first.body.equals(last.body));
  const headers = { "content-type": last.headers["content-type"] };
  const parsed = await new Response(last.body, { headers }).formData();
  assert.equal(parsed.get("note"), "поле 4");
  assert.equal(parsed.get("audio").type, "audio/mp4");
  assert.ok(Buffer.from(await parsed.get("audio").arrayBuffer()).equals(bytes));
});

test("what cannot be saved is not sent, and the caller is told", async (t) => {
  const world = await rig(t);
  const client = await world.start();
  const { setItem } = world.storage;
  world.storage.setItem = () => Promise.reject(new Error("disk full"));
  await assert.rejects(client.send({ url: world.service.url, body: "a" }), /disk full/);

  world.storage.setItem = setItem;
  await client.send({ url: world.service.url, body: "b" });

  assert.deepEqual(world.bodies(), ["b"]);
});

test("a request that could never be sent is refused instead of blocking the queue", async (t) => {
  const world = await rig(t);
  const client = await world.start();
  const { url } = world.service;

  for (const request of [
    { url: "/relative" },
    { url, method: "GET", json: {} },
    { url, method: "NOT A METHOD" },
    { url, json: {}, body: "both" },
    { url, body: new FormData() },
    { url, form: { audio: { uri: "file:///a.m4a", filename: "a", contentType: "audio/mp4" } } },
    { url, headers: { "X-Name": "Анна" } },
    { url, headers: { Authorization: "Bearer secret" } },
  ]) {
    await assert.rejects(client.send(request), TypeError, JSON.stringify(request));
  }
  assert.deepEqual(await client.saved(), []);
});

test("a damaged item is reported and kept, and the others are sent", async (t) => {
  const world = await rig(t);
  world.storage.setItem("errata.request.torn", '{"entry":{"id":');

  const outcome = await (await world.start()).send({ url: world.service.url, body: "a" });

  assert.equal(outcome.status, "Delivered");
  assert.match(world.errors[0].message, /errata.request.torn cannot be read/);
  assert.ok(world.storage.getItem("errata.request.torn"));
});

test("a listener that throws does not stop the queue", async (t) => {
  const world = await rig(t);
  const client = await world.start({ onOutcome: () => assert.fail("listener") });

  await Promise.all(["a", "b"].map((body) => client.send({ url: world.service.url, body })));

  assert.deepEqual([world.bodies(), world.errors.length], [["a", "b"], 2]);
});
