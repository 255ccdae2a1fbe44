"""Keeps a value for five minutes, encrypted, where every web process finds it.

The session would not do: it is saved only when a request ends, is not encrypted, and lasts for weeks.
"""

from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac

from errors.base.access.models import Application
from errors.base.vault.keyring import seal, unseal
from errors.base.web.models import StashedValue

LIFETIME = timedelta(minutes=5)


def add(application: Application, name: str, value: str) -> bool:
    """False if the name is taken. Of two requests at once, only one gets True."""
    _row(name).filter(expires_at__lte=Now()).delete()
    new = {"application": application, "sealed": seal(value.encode()), "expires_at": Now() + LIFETIME}
    return StashedValue.objects.get_or_create(new, digest=_digest(name))[1]


def get(name: str) -> str | None:
    row = _row(name).filter(expires_at__gt=Now()).first()
    return unseal(row.sealed).decode() if row else None


def replace(name: str, value: str) -> None:
    _row(name).update(sealed=seal(value.encode()), expires_at=Now() + LIFETIME)


def delete(name: str) -> None:
    _row(name).delete()


def _row(name: str) -> QuerySet[StashedValue]:
    return StashedValue.objects.filter(digest=_digest(name))


def _digest(name: str) -> str:
    # Keyed, because a name may hold a password that someone posted.
    return salted_hmac("errata.stash", name, algorithm="sha256").hexdigest()
