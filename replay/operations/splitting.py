"""Takes logs that were folded by mistake out of an operation."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import pairwise

from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.roles import ADMINS_ONLY
from errors.base.core.problems import Conflict, Invalid
from replay.models import Operation
from replay.operations.folded_logs import FoldedLog
from replay.operations.regrouping import is_untouched, regroup
from replay.operations.rules import Rules
from replay.operations.upgrading import logs_by_operation
from replay.transactions.unit_of_work import replay_transaction

# A phone's own retries come closer together than this.
FAR_APART = timedelta(minutes=10)
SPLITTING = ADMINS_ONLY
BATCH = 200


def split_operation(actor: Actor, operation_id: int, log_ids: Collection[int]) -> Operation:
    """Returns the new operation that these logs make."""
    actor.require(SPLITTING.change)
    with replay_transaction(actor.application.pk) as unit:
        [operation] = unit.track([actor.get(Operation.objects.all(), pk=operation_id)])
        logs = logs_by_operation([operation])[operation.pk]
        if not is_untouched(operation, logs):
            raise Conflict(
                _("Only an operation with several logs that was never sent or edited can be split.")
            )
        chosen = set(log_ids)
        if not chosen or not chosen < {log.id for log in logs}:
            raise Invalid(_("Choose some of the operation's logs, but not all."))
        groups = [[log for log in logs if (log.id in chosen) == side] for side in (False, True)]
        [parted] = regroup(unit, operation, groups)
        audit(actor, "operation.split", operation, after={"operation": parted.pk, "logs": sorted(chosen)})
    return parted


def split_apart(actor: Actor, operation_ids: Sequence[int]) -> list[int]:
    """Splits each wherever keyless logs lie far apart, and by host where that counts. Returns the new ids."""
    actor.require(SPLITTING.change)
    rules, created = Rules(actor.application), []
    for start in range(0, len(operation_ids), BATCH):
        with replay_transaction(actor.application.pk) as unit:
            ours = Operation.objects.filter(application=actor.application)
            operations = unit.track(ours.filter(id__in=operation_ids[start : start + BATCH]))
            by_operation, parts = logs_by_operation(operations), {}
            for operation in operations:
                logs = by_operation[operation.pk]
                groups = _actions(logs, by_host=rules.tells_hosts_apart(operation))
                if len(groups) > 1 and is_untouched(operation, logs):
                    parts[str(operation.pk)] = [each.pk for each in regroup(unit, operation, groups)]
            if parts:
                audit(actor, "operation.split", f"{len(parts)} operations", after=parts)
            created += [each for ids in parts.values() for each in ids]
    return created


def _actions(logs: list[FoldedLog], *, by_host: bool) -> list[list[FoldedLog]]:
    logs = sorted(logs, key=lambda log: log.host) if by_host else logs
    groups = [logs[:1]]
    for before, log in pairwise(logs):
        far = not log.idempotency_key and log.started_at - before.started_at > FAR_APART
        if far or (by_host and log.host != before.host):
            groups.append([])
        groups[-1].append(log)
    return groups
