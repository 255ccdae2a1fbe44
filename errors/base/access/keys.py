"""API keys: stored as hashes, shown once, revocable."""

import hashlib
import secrets
import string
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import ApiKey
from errors.base.access.roles import PERMISSIONS
from errors.base.core.problems import Unauthenticated

PREFIX = "errata_"
# Letters and digits only, so that a key also fits in a Sentry DSN.
ALPHABET = string.ascii_letters + string.digits
RANDOM_CHARACTERS = 43
LAST_USED_PRECISION = timedelta(minutes=1)


@transaction.atomic
def create_key(actor: Actor, *, role: str, name: str = "") -> tuple[ApiKey, str]:
    """Returns the row and the key itself, which cannot be had again."""
    actor.require(ApiKey.access.change)
    token = PREFIX + "".join(secrets.choice(ALPHABET) for _ in range(RANDOM_CHARACTERS))
    key = ApiKey.objects.create(
        application=actor.application,
        name=name or role,
        role=role,
        hint=token[: len(PREFIX) + 4],
        digest=_digest(token),
    )
    audit(actor, "key.create", key, after={"role": role})
    return key, token


@transaction.atomic
def revoke_key(actor: Actor, key_id: int) -> ApiKey:
    actor.require(ApiKey.access.change)
    key = actor.get(ApiKey.objects.select_for_update(), pk=key_id)
    if key.revoked_at is None:
        key.revoked_at = timezone.now()
        key.save(update_fields=["revoked_at"])
        audit(actor, "key.revoke", key, before={"revoked_at": None}, after={"revoked_at": key.revoked_at})
    return key


def bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Unauthenticated("Send a key in the header `Authorization: Bearer KEY`.")
    return token.strip()


def key_actor(token: str) -> Actor:
    key = ApiKey.objects.select_related("application").filter(digest=_digest(token)).first()
    if key is None:
        raise Unauthenticated("The key is not known.")
    if key.revoked_at:
        raise Unauthenticated("The key was revoked.")
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > LAST_USED_PRECISION:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return Actor(f"key {key}", key.application, PERMISSIONS[key.role])


def _digest(token: str) -> str:
    # A key has 256 random bits, so a fast hash is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
