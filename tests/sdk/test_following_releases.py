import json
import subprocess

from tests.sdk.node import CLIENT, build_client
from tests.support.waiting import eventually

# One phone. For each line on standard input it starts cold, with its storage, and shows two codes.
PHONE = """
import { createInterface } from "node:readline";
const { ErrataClient, memoryStorage } = await import(process.argv[1]);
const storage = memoryStorage();
for await (const network of createInterface({ input: process.stdin })) {
  const fetch = network === "on" ? globalThis.fetch : () => Promise.reject(new Error("No network."));
  const client = await ErrataClient.start({ portalUrl: process.argv[2], language: "en", storage, fetch });
  await client.sessionRefreshed();
  const shown = (error_code) => client.describe({ status: 400, text: JSON.stringify({ error_code }) });
  console.log(JSON.stringify(["ERR-702", "ERR-707"].map((code) => shown(code).message)));
  await client.stop();
}
"""


def texts(message):
    return {"texts": {language: {"title": "Oops", "message": message} for language in ("ru", "en")}}


def test_a_phone_follows_a_publish_and_a_rollback_and_never_the_draft(web, http):
    build_client()
    editor = http("editor")
    command = ["node", "--input-type=module", "-e", PHONE, str(CLIENT / "dist" / "index.js"), web]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as phone:

        def shown(network="on"):
            print(network, file=phone.stdin, flush=True)
            return json.loads(phone.stdout.readline())

        def follows(expected):
            return eventually(lambda: shown() == expected) and shown("off") == expected

        first = [
            editor.get(f"/api/v1/error-codes/{code}").json()["texts"]["en"]["message"] for code in (702, 999)
        ]
        assert follows(first)
        editor.patch("/api/v1/error-codes/ERR-702", json=texts("Reworded")).raise_for_status()
        editor.put("/api/v1/error-codes/ERR-707", json=texts("Wrong")).raise_for_status()
        editor.post("/api/v1/releases", json={}).raise_for_status()
        assert follows(["Reworded", "Wrong"])

        editor.patch("/api/v1/error-codes/ERR-707", json=texts("Corrected")).raise_for_status()
        editor.post("/api/v1/releases", json={"restore": "1.0.0"}).raise_for_status()
        assert follows(first)

        editor.post("/api/v1/releases", json={}).raise_for_status()
        assert follows([first[0], "Corrected"])
