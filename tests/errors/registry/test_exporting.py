import json
import subprocess

import pytest

from errors.base.access.models import AuditEntry
from errors.registry.drafts import save_code
from errors.registry.publishing import publish

AWKWARD = '=1+1 */ <b>"""\nraise SystemExit\u2028\\'


@pytest.fixture
def exported(actor, api):
    for code in ("A-B", "A_B", "1x"):
        values = {"description": AWKWARD, "texts": {"ru": {"message": AWKWARD}}, "deprecated": True}
        save_code(actor, code, values, replace=True)
    publish(actor)
    save_code(actor, "ERR-111", {}, replace=True)
    viewer = api("viewer")
    return lambda kind, **query: viewer.get("/api/v1/registry/export", {"as": kind, **query}).content.decode()


def test_the_python_constants_run_and_name_every_published_code(exported, directory):
    module = {"__name__": "error_codes"}
    exec(exported("python"), module)

    assert list(module["ErrorCode"]) == list(directory()["errors"])
    assert (module["ErrorCode"].ERR_702, module["REGISTRY_VERSION"]) == ("ERR-702", "1.1.0")


def test_the_typescript_constants_run_once_their_types_are_dropped(exported, directory):
    script = exported("typescript").partition(" as const;")[0] + "\nconsole.log(JSON.stringify(ErrorCode))"

    printed = subprocess.check_output(["node", "--input-type=module"], input=script, text=True)

    assert list(json.loads(printed).values()) == list(directory()["errors"])


def test_the_directory_to_bundle_is_the_one_that_phones_fetch(exported, directory):
    assert json.loads(exported("directory", lang="en")) == directory(lang="en")
    assert json.loads(exported("directory", version="1.0.0"))["version"] == "1.0.0"
    assert "languages: ru, en" in exported("directory", lang="de")


def test_an_editors_text_stays_text_in_the_catalogue_and_the_sheet(exported):
    catalogue = exported("catalogue", lang="en")

    assert "Could not read your list" in catalogue
    assert "=1+1 */ &lt;b&gt;" in catalogue
    assert "ERR-111" not in catalogue
    assert "A-B,,\"'=1+1" in exported("csv")
    assert AuditEntry.objects.filter(action="registry.export").count() == 2
