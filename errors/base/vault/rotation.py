"""The order of a key rotation: stop sealing with the old keys, seal their values again, retire them."""

import time
from collections.abc import Callable

from django.db.models import QuerySet
from django.db.models.functions import Now

from errors.base.core.problems import Conflict
from errors.base.vault.fingerprints import require_everyone_on_our_key, verify_keys
from errors.base.vault.keyring import current_fingerprint
from errors.base.vault.models import KeyFingerprint
from errors.base.vault.resealing import count_stale, reseal

# A value that was sealed just before the change of keys may still be on its way to a commit.
SETTLE_SECONDS = 10


def older_keys() -> QuerySet[KeyFingerprint]:
    return KeyFingerprint.objects.filter(retired_at=None).exclude(pk=current_fingerprint().hex())


def finish_rotation(progress: Callable[[int], object]) -> list[str]:
    """Returns the fingerprints that it retired. `progress` gets the size of each batch."""
    verify_keys()
    fingerprints = list(older_keys().values_list("pk", flat=True))
    old = KeyFingerprint.objects.filter(pk__in=fingerprints)
    if KeyFingerprint.objects.latest("first_used_at").pk in fingerprints:
        raise Conflict("A newer key than this command's is in use. Put it first in ERRATA_ENCRYPTION_KEYS.")
    # Checked first, so that a process still on an old key is reported and not cut off. Checked again for one
    # that connected meanwhile.
    require_everyone_on_our_key()
    old.filter(replaced_at=None).update(replaced_at=Now())
    require_everyone_on_our_key()
    settled_at = time.monotonic() + SETTLE_SECONDS
    while True:
        for count in reseal():
            progress(count)
        time.sleep(max(settled_at - time.monotonic(), 0.1))
        if not count_stale():
            break
    old.update(retired_at=Now())
    return fingerprints
