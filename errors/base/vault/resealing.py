"""Seals every stored value again under the current key. A second run skips what the first finished."""

from collections.abc import Iterator
from typing import Any

from cryptography.exceptions import InvalidTag
from django.apps import apps
from django.db import transaction
from django.db.models import BinaryField, F, Func, IntegerField, QuerySet
from django.db.models.functions import Substr

from errors.base.vault.fields import SealedField
from errors.base.vault.keyring import FINGERPRINT_BYTES, WrongKeyError, current_fingerprint, seal, unseal

BATCH = 500
BATCH_BYTES = 8 * 1024**2


def sealed_fields() -> list[SealedField]:
    fields = (field for model in apps.get_models() for field in model._meta.local_concrete_fields)
    return [field for field in fields if isinstance(field, SealedField)]


def count_stale() -> int:
    return sum(_stale(field).count() for field in sealed_fields())


def reseal() -> Iterator[int]:
    """One pass over all tables. Yields how many values each batch sealed, and passes over locked rows."""
    for field in sealed_fields():
        rows = _stale(field)
        while ids := _next_batch(field, rows):
            yield _reseal_rows(field, ids)
            rows = _stale(field).filter(pk__gt=ids[-1])


def _stale(field: SealedField) -> QuerySet:
    rows: QuerySet = field.model._base_manager.filter(**{f"{field.name}__isnull": False})
    key = Substr(field.name, 1, FINGERPRINT_BYTES, output_field=BinaryField())
    rows = rows.alias(sealed_with=key).exclude(sealed_with__in=[current_fingerprint(), b""])
    return rows.order_by("pk")


def _next_batch(field: SealedField, rows: QuerySet) -> list[Any]:
    length = Func(F(field.name), function="octet_length", output_field=IntegerField())
    ids, total = [], 0
    for pk, size in rows.values_list("pk", length)[:BATCH]:
        if total < BATCH_BYTES:
            ids.append(pk)
            total += size
    return ids


@transaction.atomic
def _reseal_rows(field: SealedField, ids: list[Any]) -> int:
    """Never waits for a row, so it cannot deadlock with replay or put back what erasure has just blanked."""
    locked = _stale(field).filter(pk__in=ids).select_for_update(no_key=True, skip_locked=True)
    rows = list(locked.only(field.name))
    for row in rows:
        try:
            setattr(row, field.name, seal(unseal(getattr(row, field.name))))
        except InvalidTag:
            raise WrongKeyError(
                f"{field} of row {row.pk} is damaged, so it cannot be sealed again."
            ) from None
    field.model._base_manager.bulk_update(rows, [field.name])
    return len(rows)
