"""A job's fix: exact for sending, and masked for people."""

from functools import lru_cache

from django.utils.translation import gettext as _

from errors.base.core.problems import Unusable
from errors.base.masking import MASK
from errors.base.vault.keyring import unseal
from replay.fixes import Fix, NotApplicable, mask_fix, parse_fix, restore_masked
from replay.fixes.steps import JSON
from replay.models import Job


def patch_of(job: Job) -> bytes | None:
    return None if job.patch is None else unseal(job.patch)


def fix_of(job: Job) -> Fix:
    return _parsed(bytes(job.patch or b""))


@lru_cache(maxsize=16)
def _parsed(sealed: bytes) -> Fix:
    return parse_fix(unseal(sealed))


def shown_patch(job: Job) -> bytes:
    patch = patch_of(job)
    return mask_fix(patch, job.application.masker()) if patch else b""


def unmasked_patch(patch: bytes | None, job: Job) -> bytes | None:
    """A mask that was left in the job's earlier fix keeps its value."""
    earlier = patch_of(job)
    if patch is None or earlier is None or MASK.encode() not in patch:
        return patch
    try:
        return restore_masked(patch, masked=shown_patch(job), original=earlier, content_type=JSON)
    except NotApplicable as error:
        raise Unusable(_("The edit cannot be applied: %(reason)s.") % {"reason": error}) from error
