import assert from "node:assert/strict";
import { test } from "node:test";
import { rig } from "./rig.js";

const PAGE = "\n<!DOCTYPE html><title>Sign in</title>";
const following = (url, init) => fetch(url, { ...init, redirect: "follow" });

/** As React Native's: it follows redirects, and its responses have no `redirected`. */
async function reactNative(url, init) {
  const response = await following(url, init);
  return {
    status: response.status,
    headers: response.headers,
    url: response.url,
    text: () => response.text(),
  };
}

const toLogin = ({ url }) => (url === "/login" ? [200, { user: null }] : [302, "", { Location: "/login" }]);
const waitingLogs = (world) => world.storage.getAllKeys().filter((key) => key.startsWith("errata.log."));

for (const platform of [following, reactNative]) {
  test(`a redirect that ${platform.name} follows to a login page delivers nothing`, async (t) => {
    const world = await rig(t);
    world.service.answer = toLogin;
    const client = await world.start({ fetch: platform });

    const outcome = await client.send({ url: `${world.service.url}/отчёт/a b?q=я%2f#top`, json: 1 });

    assert.equal(outcome.status, "Failed");
    world.service.answer = () => [201];
    assert.equal((await client.retry(outcome.id)).status, "Delivered");
  });
}

test("a captive portal's answer holds the request until the service is reached", async (t) => {
  const world = await rig(t);
  const client = await world.start();
  for (const status of [200, 511]) {
    world.service.answer = () => [status, PAGE];
    assert.equal((await client.send({ url: world.service.url, json: 1 })).status, "Pending_Sync");

    world.service.answer = () => [201];
    await client.sync();
    assert.deepEqual([world.outcomes.at(-1).status, await client.saved()], ["Delivered", []]);
  }
});

test("a page under TLS fails the request, which is kept and holds back no other", async (t) => {
  const world = await rig(t);
  const client = await world.start({ mobileKey: undefined, fetch: async () => new Response(PAGE) });

  const outcome = await client.send({ url: "https://127.0.0.1/orders", json: 1 });

  assert.deepEqual([outcome.status, (await client.saved()).length], ["Failed", 1]);
});

test("a service may answer with a page if it echoes the id or was asked for one", async (t) => {
  const world = await rig(t);
  const client = await world.start();
  const statusOf = async (answer, headers) => {
    world.service.answer = answer;
    return (await client.send({ url: world.service.url, json: 1, headers })).status;
  };

  const statuses = [
    await statusOf(({ headers }) => [200, PAGE, { "X-Correlation-ID": headers["x-correlation-id"] }]),
    await statusOf(() => [200, PAGE], { Accept: "text/html" }),
    await statusOf(() => [200, "ok", { "Content-Type": "text/html" }]),
  ];

  assert.deepEqual(statuses, ["Delivered", "Delivered", "Delivered"]);
});

for (const [name, answer, fetch] of [
  ["a page", () => [200, PAGE]],
  ["an empty 200", () => [200, ""]],
  ["a page that forbids", () => [403, PAGE]],
  ["a redirect", toLogin],
  ["a followed redirect", toLogin, reactNative],
]) {
  test(`a log answered with ${name} waits for the portal itself`, async (t) => {
    const world = await rig(t);
    const working = world.portal.answer;
    world.portal.answer = answer;
    const client = await world.start({ fetch });
    await client.log({ action: "kept" });
    await client.sync();
    assert.equal(waitingLogs(world).length, 1);

    world.portal.answer = working;
    await client.sync();

    assert.deepEqual(waitingLogs(world), []);
  });
}
