"""The list of columns is complete, and each place on it has its eraser."""

from dataclasses import astuple

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from errors.base.core.personal_data import HARMLESS, PERSONAL, Place
from errors.privacy import erasers
from errors.privacy.erasing import erase_user, preview_erasure
from tests.errors.privacy.dumps import TABLES

# All but numbers, booleans, times and intervals.
COLUMNS = f"""
    SELECT relname || '.' || attname, typcategory NOT IN ('N', 'B', 'D', 'T')
    FROM ({TABLES}) AS tables
    JOIN pg_attribute ON attrelid = relname::text::regclass AND attnum > 0 AND NOT attisdropped
    JOIN pg_type ON pg_type.oid = atttypid
"""


def listed():
    names = {table: " ".join(astuple(columns)[1:]) for table, columns in PERSONAL.items()}
    return [f"{table}.{name}" for table, text in [*names.items(), *HARMLESS.items()] for name in text.split()]


def stored():
    with connection.cursor() as cursor:
        cursor.execute(COLUMNS)
        return dict(cursor.fetchall())


def unlisted():
    return sorted({name for name, holds_text in stored().items() if holds_text} - set(listed()))


def test_every_column_that_can_hold_text_is_listed(db):
    missing = unlisted()
    assert not missing, f"Add to errors/base/core/personal_data.py: {' '.join(missing)}"


def test_the_list_names_no_column_twice_and_none_that_is_gone(db):
    assert len(listed()) == len(set(listed()))
    assert set(listed()) - stored().keys() == set()


@pytest.mark.parametrize("kind", ["text", "varchar(9)", "jsonb", "text[]", "bytea", "uuid", "inet"])
def test_a_new_column_is_noticed(db, kind):
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE saved_view ADD nickname {kind}")

    assert "saved_view.nickname" in unlisted()


def test_every_place_has_a_table():
    assert {table.place for table in PERSONAL.values()} == set(Place)


@pytest.mark.parametrize("act", [preview_erasure, erase_user])
def test_a_place_without_its_eraser_stops_the_erasure(actor, monkeypatch, act):
    monkeypatch.setattr(
        erasers, "HIGHER_ERASERS", [each for each in erasers.HIGHER_ERASERS if each.place != Place.JOBS]
    )

    with pytest.raises(ImproperlyConfigured, match="jobs"):
        act(actor, "anna")
