from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from errors.base.access.actors import command_line_actor
from errors.base.access.keys import create_key, revoke_key
from errors.base.access.models import Application
from errors.base.access.roles import Role


class Command(BaseCommand):
    help = "Creates, lists and revokes API keys."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new key")
        create.add_argument("--role", required=True, choices=Role.values)
        create.add_argument("--name", default="")
        revoke = actions.add_parser("revoke")
        revoke.add_argument("id", type=int)
        for action in (create, revoke, actions.add_parser("list")):
            action.add_argument("--app", default=Application.DEFAULT, metavar="SLUG")

    def handle(self, *, action: str, app: str, **options: Any) -> None:
        actor = command_line_actor(app)
        if action == "create":
            self.stdout.write(create_key(actor, role=options["role"], name=options["name"][:100])[1])
        elif action == "revoke":
            self.stdout.write(f"Revoked {revoke_key(actor, options['id'])}")
        else:
            for key in actor.application.keys.filter(revoked_at=None).order_by("id"):
                self.stdout.write(f"{key.pk}\t{key.role}\t{key}")
