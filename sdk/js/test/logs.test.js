import assert from "node:assert/strict";
import { test } from "node:test";
import { rig, until } from "./rig.js";

test("a request's troubles are logged under its correlation id, with the telemetry of the moment", async (t) => {
  const world = await rig(t);
  let battery_level = 0.04;
  world.setOnline(false);
  world.service.answer = () => [400, { error_code: "ERR-702" }];
  const client = await world.start({ application: { version: "2.1" }, device: () => ({ battery_level }) });
  const held = await client.send({ url: `${world.service.url}/fridge?phone=7900`, json: {}, screen: "Add" });
  await client.sync();

  battery_level = 0.9;
  world.setOnline(true);
  await client.sync();

  const [offline, failed, ...rest] = world.logs();
  assert.deepEqual(rest, []);
  assert.deepEqual([offline.correlation_id, failed.correlation_id], [held.correlationId, held.correlationId]);
  assert.equal(offline.network_state.is_internet_reachable, false);
  assert.deepEqual(
    [offline.device_telemetry, offline.client_application],
    [{ battery_level: 0.04 }, { version: "2.1" }],
  );
  assert.deepEqual(failed.error_details, {
    component: "errata-client",
    action: "POST /fridge",
    local_error_code: "REQUEST-FAILED",
    screen: "Add",
    http_status: 400,
    error_code: "ERR-702",
  });
  assert.equal(world.portal.seen.at(-1).headers.authorization, "Bearer mobile-key");
});

test("a portal outage delays no request and loses no log", async (t) => {
  const world = await rig(t);
  const working = world.portal.answer;
  world.portal.answer = () => [503];
  const client = await world.start({ retryDelaysMs: [60_000] });
  await client.log({ local_error_code: "RN-CAM-01" });
  await until(() => world.logs().length === 1);
  assert.equal((await client.send({ url: world.service.url, body: "a" })).status, "Delivered");
  await client.stop();

  world.portal.answer = working;
  await (await world.start()).sync();

  const [refused, stored] = world.logs();
  assert.deepEqual(stored, refused);
  assert.deepEqual(
    world.storage.getAllKeys().filter((key) => key.startsWith("errata.log.")),
    [],
  );
});

test("only the newest 200 logs wait, even when telemetry cannot be read", async (t) => {
  const world = await rig(t);
  world.setOnline(false);
  const client = await world.start({ device: () => assert.fail("no permission") });
  for (let number = 0; number < 205; number++) await client.log({ action: String(number) });

  world.setOnline(true);
  await client.sync();

  assert.deepEqual([world.logs().length, world.logs()[0].error_details.action], [200, "5"]);
});
