from datetime import UTC, datetime

import pytest
from django.db import DataError, connection


def read(spelled):
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute("SELECT %s::timestamptz", [spelled])
        return cursor.fetchone()[0]


@pytest.mark.parametrize(
    "spelled", ["0001-01-01T00:00Z", "2027-01-04T12:00:00.5+03:00", "9999-12-31T23:59:59.999999Z"]
)
def test_a_time_comes_back_as_it_went_and_in_utc(db, spelled):
    assert (read(spelled), read(spelled).tzinfo) == (datetime.fromisoformat(spelled), UTC)


@pytest.mark.parametrize("spelled", ["infinity", "10000-01-01", "0001-01-01 BC"])
def test_a_time_that_python_cannot_hold_is_a_data_error(db, spelled):
    with pytest.raises(DataError):
        read(spelled)
