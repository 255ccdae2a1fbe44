"""Checks a file by itself, with no database, as a CI job does."""

from dataclasses import dataclass

from errors.base.access.models import Application, default_languages
from errors.registry.checks import Finding, findings_in
from errors.registry.content import Content
from errors.registry.files.comparing import Comparison
from errors.registry.files.importing import read_upload
from errors.registry.files.upload import Source
from errors.registry.languages import language_tag
from errors.registry.merging import applied


@dataclass(frozen=True)
class FileCheck:
    codes: int
    # The first is the default.
    languages: list[str]
    findings: list[Finding]
    notes: list[str]


def check_file(source: Source, languages: list[str]) -> FileCheck:
    """As the whole registry of a new application. Without `languages`, that has those of the file."""
    usual = list(dict.fromkeys(filter(None, [language_tag(source.lang), *default_languages()])))
    # Its own hash key would need the secrets.
    application = Application(pk=0, hash_key=b"", languages=languages or usual)
    upload = read_upload(source, application, Content())
    content = applied(Content(), Comparison(application, Content(), source, upload, {}).proposals())
    if not languages and (written := content.languages()):
        application.languages = [each for each in dict.fromkeys([*usual, *written]) if each in written]
    findings = findings_in(content, live=Content(), application=application)
    return FileCheck(len(content.codes), application.languages, findings, upload.notes)
