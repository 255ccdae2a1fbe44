import assert from "node:assert/strict";
import { test } from "node:test";
import { DIRECTORY, rig, until } from "./rig.js";

const failure = (error_code, status = 400) => ({ status, text: JSON.stringify({ error_code }) });
const bundled = (synced_at) => ({
  version: "1.0.0",
  synced_at,
  errors: { "ERR-702": { ...DIRECTORY.errors["ERR-702"], title: "Из сборки" } },
});

test("the directory is fetched at start and revalidated with its ETag on session refresh", async (t) => {
  const world = await rig(t);
  const client = await world.start({ app: "field", language: "ru" });
  await until(() => client.describe(failure("ERR-702")).title === "Не удалось прочитать продукт");
  await client.sessionRefreshed();
  await client.sessionRefreshed();

  assert.equal(world.portal.seen[0].url, "/api/v1/auth/error-directory?app=field&lang=ru");
  assert.equal(world.portal.seen.at(-1).headers["if-none-match"], '"one"');
  assert.deepEqual(client.describe(failure("ERR-702")), {
    error_code: "ERR-702",
    ...DIRECTORY.errors["ERR-702"],
  });
});

for (const broken of [
  "reset",
  [503],
  [200, "<html>Wi-Fi login</html>"],
  [200, { version: "9", errors: null }],
]) {
  test(`the cached copy outlives a portal that answers ${JSON.stringify(broken)}`, async (t) => {
    const world = await rig(t);
    await (await world.start()).sessionRefreshed();
    world.portal.answer = () => broken;

    const restarted = await world.start({ fallbackDirectory: bundled("2026-01-01T00:00:00.000Z") });
    await restarted.sessionRefreshed();

    assert.equal(restarted.describe(failure("ERR-702")).title, "Не удалось прочитать продукт");
  });
}

test("a first start offline uses the bundled copy, and fetches when the network returns", async (t) => {
  const world = await rig(t);
  world.setOnline(false);
  const client = await world.start({ fallbackDirectory: bundled("2026-01-01T00:00:00.000Z") });
  assert.equal(client.describe(failure("ERR-702")).title, "Из сборки");

  world.setOnline(true);

  await until(() => client.describe(failure("ERR-702")).title === "Не удалось прочитать продукт");
});

test("a bundled copy newer than the cache wins while the portal is out of reach", async (t) => {
  const world = await rig(t);
  await (await world.start()).sessionRefreshed();
  world.setOnline(false);

  const updated = await world.start({ fallbackDirectory: bundled("2028-01-01T00:00:00.000Z") });

  assert.equal(updated.describe(failure("ERR-702")).title, "Из сборки");
});

test("unknown codes, components and answers all give something to show", async (t) => {
  const client = await (await rig(t)).start();
  await client.sessionRefreshed();

  assert.equal(client.describe(failure("ERR-777")).ui_component, "ModalAlert");
  assert.equal(client.describe({ status: 401, text: "" }).ui_component, "LoginRedirect");
  const odd = ["ERR-123", "constructor", "__proto__", 702, null].map((code) => failure(code));
  for (const answer of [...odd, { status: 502, text: "<html>" }, { status: 500, text: "null" }]) {
    assert.equal(client.describe(answer).title, "Неизвестная ошибка");
  }
});

test("with no directory at all the text is still in the user's language", async (t) => {
  const world = await rig(t);
  world.setOnline(false);
  const title = async (language) => (await world.start({ language })).describe(failure("ERR-702")).title;

  assert.equal(await title("ru-RU"), "Что-то пошло не так");
  assert.equal(await title("en"), "Something went wrong");
});
