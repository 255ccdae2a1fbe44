"""Makes a job. A preview sends nothing and reserves nothing."""

import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.roles import Permission
from errors.base.core.problems import Invalid
from errors.base.vault.keyring import seal
from replay.fixes import Fix
from replay.jobs.patches import fix_of
from replay.jobs.preparing import prepare
from replay.jobs.selections import Selection
from replay.models import Job, JobState
from replay.operations.decisions import stated_reason
from replay.operations.editing import read_fix
from replay.operations.folding import catch_up
from replay.operations.revisions import last_edit_id
from replay.worker_leases import PREPARER, holders, wake_preparer

PREVIEW_LIFE = timedelta(days=1)
# What takes longer is left to a worker.
INLINE_SECONDS = 3.0
MAX_EARLIER_FIXES = 20


def preview_job(
    actor: Actor,
    selection: Selection,
    *,
    patch: bytes | None = None,
    force: bool = False,
    reason: str = "",
    automatic: bool = False,
    resend: str = "",
    follows: Job | None = None,
    wait_seconds: float = INLINE_SECONDS,
) -> Job:
    """`force` also sends what was already delivered, and needs an admin and a reason.

    `resend` is a Resend value. `follows` is the job that this one previews again, perhaps with another fix.
    """
    actor.require(Permission.MANAGE if force else Job.access.change)
    if reason and not force:
        raise Invalid(_("A reason goes only with force."))
    force_reason = stated_reason(actor, reason) if force else ""
    fix = Fix(()) if patch is None else read_fix(patch)
    has_steps = bool(fix.steps)
    deadline = time.monotonic() + wait_seconds

    def go_on() -> bool:
        return time.monotonic() < deadline

    if selection.operations is not None:
        catch_up(go_on=go_on)
    selection = selection.frozen(actor.application)
    edit_id = last_edit_id()
    first = _first_with(actor, fix, follows) if has_steps else None
    with transaction.atomic():
        job = Job.objects.create(
            application=actor.application,
            automatic=automatic,
            created_by=actor.name,
            selection=selection.sealed(),
            patch=seal(patch) if patch and has_steps else None,
            force_reason=force_reason,
            resend="" if has_steps else resend,
            last_edit_id=edit_id,
            fix_edit_id=first.fix_edit_id if first else edit_id,
            moved_at=timezone.now(),
        )
        if not automatic:
            audit(actor, "job.preview", job, after={"patch": has_steps, "force": force}, reason=force_reason)
    prepare(job, go_on=go_on)
    if job.state == JobState.PREPARING:
        wake_preparer()
    return job


def has_unattended_previews() -> bool:
    """A new one is still with its request, whose batches a worker would only repeat."""
    now = timezone.now()
    new = (now - timedelta(seconds=INLINE_SECONDS), now)
    waiting = Job.objects.filter(state=JobState.PREPARING).exclude(created_at__range=new)
    return waiting.exists() and not holders(PREPARER)


def _first_with(actor: Actor, fix: Fix, follows: Job | None) -> Job | None:
    """The job that this fix comes from. What was edited by hand since then is newer than the fix."""
    if follows and follows.patch:
        return follows
    tried = Job.objects.filter(application=actor.application, patch__isnull=False, started_at__isnull=False)
    return next((job for job in tried.order_by("-id")[:MAX_EARLIER_FIXES] if fix_of(job) == fix), None)
