"""Who did what, and when. Write the row in the transaction that makes the change."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Model

from errors.base.access.actors import Actor
from errors.base.access.models import AuditEntry
from errors.base.core.correlation import current_correlation_id
from errors.base.core.text import clean
from errors.base.masking import Masker
from errors.base.vault.fields import SealedField


def audit(
    actor: Actor,
    action: str,
    subject: object,
    *,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    reason: str = "",
) -> None:
    """`action` is a key of `LABELS`. Given both `before` and `after`, only what differs is kept."""
    if before is not None and after is not None:
        changed = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        before, after = ({name: side.get(name) for name in changed} for side in (before, after))
    masker = actor.application.masker()
    AuditEntry.objects.create(
        application=actor.application,
        actor=actor.name,
        action=action,
        subject=clean(masker.mask_text(str(subject)), 300),
        before=_masked(before, masker),
        after=_masked(after, masker),
        reason=clean(masker.mask_text(reason), 2000),
        correlation_id=clean(masker.mask_text(current_correlation_id.get()), 256),
    )


def snapshot(row: Model) -> dict[str, Any]:
    """A row's columns for `before` and `after`, without the encrypted ones."""
    return {
        field.name: field.value_from_object(row)
        for field in row._meta.concrete_fields
        if not isinstance(field, SealedField) and field.name not in ("id", "application")
    }


def _masked(values: Mapping[str, Any] | None, masker: Masker) -> Any:
    document = clean(json.dumps(values, cls=DjangoJSONEncoder, ensure_ascii=False)).encode()
    return _storable(json.loads(masker.mask_body(document, "application/json")))


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean(name): _storable(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return clean(value) if isinstance(value, str) else value
