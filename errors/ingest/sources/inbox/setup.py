"""Opens and closes an application's inbox: a role that can only INSERT, and a schema of its own."""

import secrets
from urllib.parse import quote

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection, transaction
from django.utils.translation import gettext as _
from psycopg import errors, sql

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.problems import Conflict
from errors.base.core.sql import load_sql, lock_until_commit
from errors.ingest.sources.inbox.draining import drain, statement
from errors.ingest.sources.models import Inbox

# So that a service's pool cannot use up the portal's connections.
CONNECTION_LIMIT = 40
_CREATE_ROLE = "CREATE ROLE {role} LOGIN CONNECTION LIMIT {limit}"
# The role is an administrator's, did not come with a restore, or has been given other rights.
_NOT_OURS = (errors.InsufficientPrivilege, errors.UndefinedObject, errors.DependentObjectsStillExist)
_DROP_ROLE = "REVOKE CONNECT ON DATABASE {name} FROM {role}; DROP ROLE {role}"
_SET_UP_ROLE = "ALTER ROLE {role} LOGIN PASSWORD {password}; ALTER ROLE {role} SET search_path = {schema}"


def inbox_of(actor: Actor) -> Inbox | None:
    actor.require(Inbox.access.change)
    return Inbox.objects.filter(application=actor.application).first()


@transaction.atomic
def open_inbox(actor: Actor) -> tuple[Inbox, str | None]:
    """Opens it, or gives an open one a new password. There is none if the role is not ours to change."""
    actor.require(Inbox.access.change)
    lock_until_commit("inboxes")
    # Roles belong to the server, which may hold several instances.
    role = f"{_database_name().encode()[:40].decode(errors='ignore')}_inbox_{actor.application.pk}"
    inbox, created = Inbox.objects.get_or_create(application=actor.application, defaults={"role": role})
    password = _set_up_role(inbox)
    _execute(inbox, load_sql(__package__, "create_inbox"), limit=settings.MAX_REQUEST_BYTES)
    _execute(inbox, "GRANT CONNECT ON DATABASE {name} TO {role}", name=sql.Identifier(_database_name()))
    audit(actor, "inbox.open" if created else "inbox.new_password", inbox)
    return inbox, password


@transaction.atomic
def close_inbox(actor: Actor) -> None:
    """What is still in it becomes logs first."""
    actor.require(Inbox.access.change)
    lock_until_commit("inboxes")
    inbox = actor.get(Inbox.objects.all())
    try:
        _execute(inbox, "SET LOCAL lock_timeout = '3s'; LOCK TABLE {schema}.fact_error_logs")
    except OperationalError as error:
        if isinstance(error.__cause__, errors.LockNotAvailable):
            raise Conflict(_("A service has an open transaction on the inbox. Try again shortly.")) from error
        raise
    while drain(inbox):
        pass
    _execute(inbox, "DROP SCHEMA {schema} CASCADE")
    _if_allowed(inbox, _DROP_ROLE, name=sql.Identifier(_database_name()))
    audit(actor, "inbox.close", inbox)
    inbox.delete()


def is_private_database() -> bool:
    """Whether it is the server of `errata up`, which only its own account can reach."""
    return bool(connection.settings_dict["HOST"] == str(settings.DATA.sockets))


def connection_url(inbox: Inbox, password: str | None) -> str:
    """By the address that the portal itself uses."""
    host, port = connection.settings_dict["HOST"], connection.settings_dict["PORT"]
    start = f"postgresql://{quote(inbox.role, safe='')}:{password or 'PASSWORD'}@"
    name = quote(_database_name(), safe="")
    if is_private_database():
        # The sockets move at each start, and this link follows them.
        host = str(settings.DATA.run_link)
    if host.startswith("/"):
        return f"{start}/{name}?host={quote(host)}{f'&port={port}' if port else ''}"
    return f"{start}{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}/{name}"


def _set_up_role(inbox: Inbox) -> str | None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [inbox.role])
        exists = cursor.fetchone()
    if not exists and not _if_allowed(inbox, _CREATE_ROLE, limit=CONNECTION_LIMIT):
        commands = statement(
            inbox, f"{_CREATE_ROLE}; {_SET_UP_ROLE};", limit=CONNECTION_LIMIT, password="..."
        )
        raise Conflict(
            _(
                "Errata's database user may not create roles. Have an administrator run this with a password "
                "of their choice, then open the inbox again: %(commands)s"
            )
            % {"commands": commands}
        )
    password = secrets.token_hex(24)
    # Only the verifier reaches the server, whose log may keep statements.
    verifier = connection.connection.pgconn.encrypt_password(
        password.encode(), inbox.role.encode(), b"scram-sha-256"
    )
    return password if _if_allowed(inbox, _SET_UP_ROLE, password=verifier.decode()) else None


def _if_allowed(inbox: Inbox, template: str, **values: object) -> bool:
    try:
        with transaction.atomic():
            _execute(inbox, template, **values)
    except DatabaseError as error:
        if not isinstance(error.__cause__, _NOT_OURS):
            raise
        return False
    return True


def _execute(inbox: Inbox, template: str, **values: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement(inbox, template, **values))


def _database_name() -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_database()")
        return str(cursor.fetchone()[0])
