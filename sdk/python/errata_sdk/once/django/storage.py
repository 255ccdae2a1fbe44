"""The table of keys, through Django's ORM."""

from datetime import timedelta
from typing import Any

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import IntegrityError, connections

from errata_sdk.once.keys import EXPIRY_BATCH, Key, Transaction


class DjangoTransaction(Transaction):
    def __init__(self, using: str, keep: timedelta) -> None:
        if not apps.is_installed(__package__):
            raise ImproperlyConfigured(f'Add "{__package__}" to INSTALLED_APPS, and run migrate.')
        self._connection = connections[using]
        self._rows: Any = apps.get_registered_model("errata_once", "StoredKey")._default_manager.using(using)
        super().__init__(keep, is_postgresql=self._connection.vendor == "postgresql")

    def try_lock(self, number: int) -> bool:
        with self._connection.cursor() as cursor:
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [number])
            return bool(cursor.fetchone()[0])

    def find(self, key_id: str) -> tuple[str, bytes] | None:
        row: tuple[str, bytes] | None = (
            self._rows.filter(id=key_id).values_list("fingerprint", "answer").first()
        )
        return row

    def insert(self, key: Key, answer: bytes, stored_at: int) -> bool:
        try:
            self._rows.create(**key._asdict(), answer=answer, stored_at=stored_at)
        except IntegrityError:
            return False
        return True

    def delete_before(self, stored_at: int) -> None:
        expired = self._rows.filter(stored_at__lt=stored_at).values_list("id", flat=True)
        self._rows.filter(id__in=list(expired[:EXPIRY_BATCH])).delete()
