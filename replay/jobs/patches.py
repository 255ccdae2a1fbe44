from functools import lru_cache

from errors.base.vault.keyring import unseal
from replay.fixes import Fix, parse_fix
from replay.models import Job


def patch_of(job: Job) -> bytes | None:
    return None if job.patch is None else unseal(job.patch)


def fix_of(job: Job) -> Fix:
    return _parsed(bytes(job.patch or b""))


@lru_cache(maxsize=16)
def _parsed(sealed: bytes) -> Fix:
    return parse_fix(unseal(sealed))
