import re
import subprocess
from pathlib import Path

import polib
import pytest
from django.utils import translation

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT / "portal/locale/ru/LC_MESSAGES/django.po"
# %(name)s, %s, {name} and HTML tags.
PLACEHOLDER = re.compile(r"%\(\w+\)[-#0-9.]*[a-z]|%[sd%]|\{\w*\}|</?[a-z]+\b[^>]*>")


@pytest.fixture(scope="module")
def entries():
    return polib.pofile(str(CATALOGUE))


def test_every_string_in_the_source_has_russian(tmp_path):
    result = subprocess.run([ROOT / "scripts/messages", tmp_path / "ru.po"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert polib.pofile(str(tmp_path / "ru.po")).find("Dashboard").translated()


def test_a_translation_keeps_the_placeholders_and_markup_of_its_original(entries):
    different = [
        text
        for entry in entries
        for text in entry.msgstr_plural.values() or [entry.msgstr]
        if set(PLACEHOLDER.findall(text)) != set(PLACEHOLDER.findall(entry.msgid_plural or entry.msgid))
    ]
    assert different == []


def test_the_compiled_catalogue_wins_over_those_of_the_libraries(entries):
    def shown(entry):
        if entry.msgctxt:
            return translation.pgettext(entry.msgctxt, entry.msgid)
        return translation.gettext(entry.msgid)

    with translation.override("ru"):
        assert [entry.msgid for entry in entries if entry.msgstr and shown(entry) != entry.msgstr] == []
