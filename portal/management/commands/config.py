import json
import os
from argparse import FileType
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from errors.base.access.actors import command_line_actor
from errors.base.access.models import Application
from portal.config import remote
from portal.config.applying import apply_config
from portal.config.exporting import export_config
from portal.config.files import from_yaml, to_yaml, variables_in
from portal.config.section import Values

SIGNS = {"add": "+", "change": "~", "delete": "-"}


class Command(BaseCommand):
    help = "Exports an application's settings as YAML, compares a file with them, or applies one."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        export = actions.add_parser("export", help="print the settings")
        diff = actions.add_parser("diff", help="show what a file would change")
        diff.add_argument("--check", action="store_true", help="exit 1 if it would change anything")
        apply = actions.add_parser("apply", help="make those changes, all or none")
        for action in (diff, apply):
            action.add_argument("file", type=FileType("rb"), help="YAML; - is standard input")
            action.add_argument("--prune", action="store_true", help="delete what the file's sections lack")
        for action in (export, diff, apply):
            where = action.add_mutually_exclusive_group()
            where.add_argument("--app", default=Application.DEFAULT, metavar="SLUG")
            where.add_argument("--url", help="a running portal, in place of this machine's instance")
            action.add_argument("--key", help="an admin key for --url; ERRATA_KEY by default")

    def handle(self, *, action: str, app: str, url: str | None, key: str | None, **options: Any) -> None:
        if url == "" or (key is not None and url is None):
            raise CommandError("Give the portal's address in --url.")
        key = key or os.environ.get("ERRATA_KEY", "")
        if action == "export":
            config = remote.call(url, key, "config/export") if url else export_config(command_line_actor(app))
            self.stdout.write(to_yaml(config), ending="")
            return
        with options["file"] as file:
            config = from_yaml(file)
        variables = {name: os.environ[name] for name in variables_in(config) if name in os.environ}
        request = {"config": config, "variables": variables, "prune": options["prune"]}
        if url:
            outcome = remote.call(url, key, f"config/{action}", request)
        else:
            outcome = apply_config(command_line_actor(app), **request, dry_run=action == "diff")
        self._report(outcome, "Applied." if action == "apply" else "Nothing was saved.")
        if outcome["changes"] and options.get("check"):
            raise CommandError("The settings differ from the file.")

    def _report(self, outcome: Values, ending: str) -> None:
        for change in outcome["changes"]:
            self.stdout.write(f"{SIGNS[change['action']]} {_name(change)}")
            for each in change["settings"]:
                before = "" if change["action"] == "add" else f"{_shown(each['before'])} -> "
                self.stdout.write(f"    {each['name']}: {before}{_shown(each['after'])}")
        for item in outcome["kept"]:
            self.stderr.write(
                f"note: {_name(item)} is not in the file. It stays, unless you pass --prune.", str
            )
        for note in outcome["notes"]:
            self.stderr.write(f"note: {note}", str)
        self.stdout.write(ending if outcome["changes"] else "No changes.")


def _name(item: Values) -> str:
    return f"{item['section']} {_shown(item['item'])}" if item["item"] else str(item["section"])


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
