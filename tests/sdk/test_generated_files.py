import json
import subprocess
from io import StringIO

import pytest
from django.core.management import call_command

from errors.registry.starters import STARTERS
from tests.sdk.node import CLIENT, TSC, build_client

APP = """
import { ErrataClient, memoryStorage } from "errata-client";
import fallbackDirectory from "./error-directory.json" with { type: "json" };
import { ErrorCode, type UiComponent } from "./errorCodes.js";

// @ts-expect-error A code that was never published is a type error.
ErrorCode.ERR_000;
export const component: UiComponent = "ModalAlert";

const client = await ErrataClient.start({
  portalUrl: "http://127.0.0.1",
  storage: memoryStorage(),
  fallbackDirectory,
  fetch: () => Promise.reject(new Error("No network.")),
});
const dialogs = Object.values(ErrorCode).map((error_code) =>
  client.describe({ status: 400, text: JSON.stringify({ error_code }) }),
);
console.log(JSON.stringify(dialogs));
await client.stop();
"""


@pytest.mark.parametrize("starter", STARTERS)
def test_the_bundled_directory_and_constants_compile_and_give_every_dialog(application, tmp_path, starter):
    def registry(*arguments):
        output = StringIO()
        call_command("registry", *arguments, stdout=output)
        return output.getvalue()

    build_client()
    registry("import", "--starter", starter, "--replace")
    registry("publish")
    directory = registry("export", "--as", "directory")
    (tmp_path / "error-directory.json").write_text(directory)
    (tmp_path / "errorCodes.ts").write_text(registry("export", "--as", "typescript"))
    (tmp_path / "app.ts").write_text(APP)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules" / "errata-client").symlink_to(CLIENT)

    options = ["--strict", "--module", "nodenext", "--resolveJsonModule", "--outDir", "out"]
    subprocess.run([TSC, *options, "app.ts"], cwd=tmp_path, check=True)
    dialogs = json.loads(subprocess.check_output(["node", "out/app.js"], cwd=tmp_path))

    assert {dialog.pop("error_code"): dialog for dialog in dialogs} == json.loads(directory)["errors"]
