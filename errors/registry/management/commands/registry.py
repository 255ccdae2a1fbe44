import sys
from argparse import FileType
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from errors.base.access.actors import Actor, command_line_actor
from errors.base.access.models import Application
from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.registry import publishing
from errors.registry.checks import Finding
from errors.registry.diffs import Change
from errors.registry.files.encodings import ENCODINGS
from errors.registry.files.exporting import KINDS, export
from errors.registry.files.importing import MAX_FILE_BYTES, Import, import_file, preview_import
from errors.registry.files.offline import check_file
from errors.registry.files.upload import Source
from errors.registry.history import undoes_a_colleague
from errors.registry.languages import language_tag
from errors.registry.merging import Choices, names_in
from errors.registry.rollback import restore
from errors.registry.starters import STARTERS, starter_file


class Command(BaseCommand):
    help = "Imports, exports, checks and publishes the error registry."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        load = actions.add_parser("import", help="bring a file into the draft")
        load.add_argument("--dry-run", action="store_true", help="show the changes and make none")
        check = actions.add_parser("check", help="check the draft, as it is or with a file imported")
        check.add_argument("--strict", action="store_true", help="fail on warnings too")
        check.add_argument(
            "--offline", action="store_true", help="check the file alone; the default without an instance"
        )
        check.add_argument("--languages", default="", help="offline: such as en,de, the default first")
        for action in (load, check):
            action.add_argument(
                "file", nargs="?", type=FileType("rb"), help="JSON, CSV or .xlsx; - is standard input"
            )
            action.add_argument("--starter", choices=STARTERS, help="use a starter registry as the file")
            action.add_argument("--replace", action="store_true", help="the draft becomes exactly the file")
            action.add_argument("--encoding", choices=ENCODINGS, default="utf-8")
            for name, effect in (("--take", "the file wins these"), ("--leave", "the draft keeps these")):
                action.add_argument(name, action="append", default=[], help=f"{effect}: ids, codes or '*'")
        write = actions.add_parser("export", help="print the registry, or a file generated from it")
        write.add_argument("--as", dest="kind", choices=KINDS, default="json")
        write.add_argument("--release", default="", help="a version, live or draft")
        publish = actions.add_parser("publish", help="publish the draft, or roll back")
        publish.add_argument("--release", default="", help="the new version, if not the proposed one")
        publish.add_argument("--note", default="")
        part = publish.add_mutually_exclusive_group()
        part.add_argument("--only", action="append", metavar="CODE", help="the rest stays in the draft")
        part.add_argument("--restore", metavar="VERSION", help="the version to roll back to")
        for action in (load, check, write):
            action.add_argument("--lang", default="")
        for action in (load, check, write, publish):
            action.add_argument("--app", default=Application.DEFAULT, metavar="SLUG")

    def handle(self, *, action: str, app: str, **options: Any) -> None:
        if action == "check" and (options["offline"] or options["languages"] or not settings.SECRETS_FOUND):
            self._check_offline(options)
        else:
            getattr(self, f"_{action}")(command_line_actor(app), options)

    def _import(self, actor: Actor, options: dict[str, Any]) -> None:
        source = _source(options)
        if source is None:
            raise Invalid("Name a file or a --starter.")
        choices = _choices(options)
        result = self._preview(actor, source, choices)
        if not options["dry_run"]:
            result = import_file(actor, source, choices=choices)
        self._report(result.changes, result.plan.findings, result.notes)
        if result.changes:
            self.stdout.write("Nothing was saved." if options["dry_run"] else "Saved to the draft.")

    def _check(self, actor: Actor, options: dict[str, Any]) -> None:
        source, choices = _source(options), _choices(options)
        result = self._preview(actor, source, choices) if source else None
        plan = result.plan if result else publishing.Plan.of(actor.application)
        self._report(plan.changes, plan.findings, result.notes if result else [])
        choices.settled(result.proposals if result else [])
        _judge(plan.findings, strict=options["strict"])
        if plan.changes:
            self.stdout.write(f"Ready to publish as {plan.version}.")

    def _check_offline(self, options: dict[str, Any]) -> None:
        source = _source(options)
        if source is None:
            raise Invalid("Name a file. Checking the draft needs the instance: pass its --data-dir.")
        result = check_file(source, language_tag(options["languages"]).replace(",", " ").split())
        self.stdout.write(f"Checked the file alone: {result.codes} codes, in {', '.join(result.languages)}.")
        self._report_findings(result.findings, result.notes)
        _judge(result.findings, strict=options["strict"])

    def _export(self, actor: Actor, options: dict[str, Any]) -> None:
        made = export(actor, options["kind"], version=options["release"], lang=options["lang"])
        if isinstance(made.body, bytes):
            sys.stdout.buffer.write(made.body)
        else:
            self.stdout.write(made.body, ending="")

    def _publish(self, actor: Actor, options: dict[str, Any]) -> None:
        version, note = options["release"], clean(options["note"], publishing.MAX_NOTE)
        if options["restore"]:
            release = restore(actor, clean(options["restore"]), version=version, note=note)
        else:
            release = publishing.publish(actor, version=version, note=note, only=options["only"])
        self.stdout.write(
            f"Published {release}." if release else "Nothing has changed, so no release was made."
        )

    def _preview(self, actor: Actor, source: Source, choices: Choices) -> Import:
        """Prints the conflicts that have no answer, and whose unpublished values go."""
        result = preview_import(actor, source, choices=choices)
        for each in result.proposals:
            place, authors = f"{each.subject} {each.field}".strip(), ", ".join(each.authors)
            if choices.answer(each) is None:
                self.stdout.write(
                    f"conflict {each.id} in {place}\n"
                    f"  draft: {each.before!r}\n  file: {each.after!r}\n  Answer with --take or --leave."
                )
            elif choices.answer(each) and undoes_a_colleague(actor, each):
                self.stdout.write(f"note: This replaces unpublished work of {authors} in {place}.")
        return result

    def _report(self, changes: list[Change], findings: list[Finding], notes: list[str]) -> None:
        for change in changes:
            self.stdout.write(f"{change.kind} {change.subject}")
            for field in change.fields if change.kind == "changed" else []:
                self.stdout.write(f"  {field.field}: {field.before!r} -> {field.after!r}")
        if not changes:
            self.stdout.write("No changes.")
        self._report_findings(findings, notes)

    def _report_findings(self, findings: list[Finding], notes: list[str]) -> None:
        for note in notes:
            self.stdout.write(f"note: {note}")
        for finding in findings:
            self.stdout.write(
                f"{'error' if finding.blocking else 'warning'}: {finding.code}: {finding.detail}"
            )


def _judge(findings: list[Finding], *, strict: bool) -> None:
    if any(strict or finding.blocking for finding in findings):
        raise CommandError("The registry did not pass its checks.")


def _choices(options: dict[str, Any]) -> Choices:
    return Choices(names_in(options["take"]), names_in(options["leave"]))


def _source(options: dict[str, Any]) -> Source | None:
    if options["file"] and options["starter"]:
        raise Invalid("Name a file or a --starter, not both.")
    if options["file"]:
        with options["file"] as file:
            data = file.read(MAX_FILE_BYTES + 1)
    elif options["starter"]:
        data = starter_file(options["starter"])
    else:
        return None
    return Source(data, options["replace"], options["lang"], options["encoding"])
