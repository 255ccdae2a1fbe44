"""Previews, starts and continues the erasure of one user."""

import time
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Min
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application, AuditEntry
from errors.base.core.failures import OutageError
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import Place
from errors.base.core.problems import Invalid
from errors.base.core.sql import lock_until_commit
from errors.base.core.text import is_storable
from errors.base.masking import MASK, Report
from errors.base.vault.keyring import seal, unseal
from errors.ingest.erased import IdKind, id_digest, remember_erased
from errors.ingest.models import QuarantinedRecord
from errors.ingest.rows import ID_LENGTH
from errors.ingest.rules import Rules
from errors.logs.models import RecoveryState
from errors.privacy.audit_rows import ERASE_ACTION
from errors.privacy.blanking import logs_of
from errors.privacy.erasers import erasers
from errors.privacy.models import Erasure, Stage
from errors.privacy.steps import count_changes, steps
from errors.reporting.opensearch.erasure import count_documents

# An ordinary erasure is over before its request is answered.
FOREGROUND_SECONDS = 2


@dataclass(frozen=True)
class Preview:
    logs: int
    first_at: datetime | None
    last_at: datetime | None
    # Operations that can never be replayed afterwards.
    unrecovered: int
    # How many rows will change, in each place.
    changes: dict[Place, int]
    # How many will be searched, since the id may be anywhere in them.
    quarantined_records: int
    audit_rows: int
    erased_at: datetime | None
    # Documents to delete in OpenSearch. None when it cannot be searched.
    forwarded: int | None


def preview_erasure(actor: Actor, user_id: str) -> Preview:
    actor.require(Erasure.access.change)
    application = actor.application
    _check(application, user_id)
    user = Mentions(user_id)
    logs, changes = logs_of(application, user), count_changes(application, user)
    owed = logs.filter(recovery__state__in=[RecoveryState.UNRECOVERED, RecoveryState.IN_DOUBT])
    earlier = Erasure.objects.filter(application=application, digest=_digest(application, user_id))
    held = sum(eraser.count_held(application, user) for eraser in erasers() if eraser.count_held)
    return Preview(
        logs=changes[Place.LOGS],
        changes=changes,
        **logs.aggregate(first_at=Min("timestamp"), last_at=Max("timestamp")),
        unrecovered=owed.values("recovery__operation_id").distinct().count() + held,
        quarantined_records=QuarantinedRecord.objects.filter(application=application).count(),
        audit_rows=AuditEntry.objects.filter(application=application).count(),
        erased_at=earlier.aggregate(at=Max("finished_at"))["at"],
        forwarded=_count_forwarded(application, user),
    )


def _count_forwarded(application: Application, user: Mentions) -> int | None:
    try:
        return count_documents(application, user)
    except OutageError:
        return None


def erase_user(actor: Actor, user_id: str, *, reason: str = "") -> Erasure:
    """A worker finishes what is left when this returns. Asking again meanwhile gives the same erasure."""
    actor.require(Erasure.access.change)
    application, user = actor.application, Mentions(user_id)
    _check(application, user_id)
    digest = _digest(application, user_id)
    logs = logs_of(application, user).count()
    searched = sum(
        model.objects.filter(application=application).count() for model in (QuarantinedRecord, AuditEntry)
    )
    with transaction.atomic():
        lock_until_commit(f"erasure {digest}")
        erasure, created = Erasure.objects.get_or_create(
            application=application,
            digest=digest,
            finished_at=None,
            defaults={
                "user_id": seal(user_id.encode()),
                "requested_by": actor.name,
                "rows_expected": logs + searched,
            },
        )
        if is_restarted := erasure.stage == Stage.OPENSEARCH:
            # It may have waited for days, while new logs came.
            erasure.stage, erasure.steps_done, erasure.requested_at = Stage.LOGS, [], timezone.now()
            erasure.save()
        if created or is_restarted:
            remember_erased(application, IdKind.USER, [user_id], at=erasure.requested_at)
            audit(actor, ERASE_ACTION, erasure, after={"logs": logs}, reason=user.replace(reason, own=True))
    try:
        return continue_erasure(erasure, seconds=FOREGROUND_SECONDS)
    except OutageError:
        return Erasure.objects.get(pk=erasure.pk)


def continue_erasure(erasure: Erasure, *, seconds: float) -> Erasure:
    """Does at least one batch, and returns the erasure as it then stands. It does not wait for an import.

    Raises OutageError when only OpenSearch is left, and is away.
    """
    deadline = time.monotonic() + seconds
    while True:
        before, erasure = erasure, _step(erasure.pk)
        is_idle = before.stage == erasure.stage == Stage.IMPORTS and before.logs == erasure.logs
        if erasure.finished_at or is_idle or time.monotonic() >= deadline:
            return erasure


@transaction.atomic
def _step(erasure_id: int) -> Erasure:
    erasure = Erasure.objects.select_for_update().get(pk=erasure_id)
    if erasure.user_id is None:
        return erasure
    to_do = [step for step in steps() if step.name not in erasure.steps_done]
    if to_do and not to_do[0].run(erasure, Mentions(unseal(erasure.user_id).decode())):
        erasure.steps_done.append(to_do.pop(0).name)
    erasure.stage = to_do[0].stage if to_do else Stage.DONE
    if erasure.stage == Stage.DONE:
        erasure.user_id, erasure.finished_at = None, timezone.now()
    erasure.save()
    return erasure


def _check(application: Application, user_id: str) -> None:
    if not user_id.strip() or len(user_id) > ID_LENGTH or not is_storable(user_id):
        raise Invalid(_("Give a user id of 1 to %(most)s characters.") % {"most": ID_LENGTH})
    if MASK in application.masker().mask(Report(fields={"user_id": user_id})).fields["user_id"]:
        raise Invalid(_("This id is masked at ingest, so one user's logs cannot be told from another's."))


def _digest(application: Application, user_id: str) -> UUID:
    return id_digest(Rules(application), IdKind.USER, user_id)
