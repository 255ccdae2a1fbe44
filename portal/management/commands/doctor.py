from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from portal.production.doctor import examine, examine_only


class Command(BaseCommand):
    help = "Examines the settings, the services and the background work. Exits with 1 on a problem."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--only", choices=["scheduler", "workers"], help="one line, for a health check")

    def handle(self, *, only: str | None, **_: Any) -> None:
        healthy = True
        for finding in examine_only(only) if only else examine():
            self.stdout.write(str(finding))
            healthy &= not finding.fix
        if not healthy:
            raise SystemExit(1)
