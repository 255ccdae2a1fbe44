"""What has changed under a job since its preview: edits of its operations, and its targets' addresses."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Max, QuerySet
from django.utils.translation import gettext as _

from errors.base.core.problems import Conflict
from replay.models import Item, ItemState, Job, Revision, Target
from replay.operations.revisions import newest_edits


class Move(NamedTuple):
    target: str
    old: str
    new: str


@dataclass(frozen=True)
class Contents:
    """What the job would send now, and where."""

    job: Job
    targets: list[Target]
    last_edit_id: int

    @staticmethod
    def of(job: Job) -> "Contents":
        """An edit after Start takes its operation out of the job, so from then on only addresses change."""
        targets = list(Target.objects.filter(id__in=job.target_ids).order_by("service_name", "id"))
        later = edits_in(job).filter(id__gt=job.last_edit_id)
        newest = None if job.started_at else later.aggregate(id=Max("id"))["id"]
        return Contents(job, targets, newest or job.last_edit_id)

    @property
    def addresses(self) -> dict[str, str]:
        return {str(target.pk): address_of(target) for target in self.targets}

    @property
    def version(self) -> str:
        spelled = repr((self.job.pk, self.last_edit_id, sorted(self.addresses.items())))
        return hashlib.sha256(spelled.encode()).hexdigest()[:16]

    @property
    def moves(self) -> list[Move]:
        return [
            Move(target.label, self.job.addresses[str(target.pk)], address_of(target))
            for target in self.targets
            if has_moved(self.job, target)
        ]

    @property
    def needs_approval(self) -> bool:
        return not self.job.automatic and any(target.needs_approval for target in self.targets)

    @property
    def is_approved(self) -> bool:
        return self.job.approved_version == self.version

    @property
    def awaits_approval(self) -> bool:
        return self.needs_approval and not self.is_approved

    def require_version(self, version: str | None) -> None:
        if version not in (None, self.version):
            raise Conflict(
                _("The job has changed since it was shown to you. Read what changed, then decide.")
            )


def address_of(target: Target) -> str:
    """With the original's headers that go only because the target asks for them."""
    added = sorted({*map(str.lower, target.extra_headers), *(["host"] if target.serves_hosts else [])})
    return " + ".join([target.address, *added])


def has_moved(job: Job, target: Target) -> bool:
    """An automatic job goes by its target's settings, whatever they are now."""
    return not job.automatic and job.addresses.get(str(target.pk)) not in (None, address_of(target))


def edits_in(job: Job, **items: object) -> QuerySet[Revision]:
    """The newest edit of each operation that it has yet to send."""
    pending = Item.objects.filter(job=job, state=ItemState.PENDING, **items)
    return newest_edits().filter(operation__in=pending.values("operation_id"))
