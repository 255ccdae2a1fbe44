from datetime import UTC, datetime

import pytest
from django.utils import timezone, translation

from errors.base.web.templatetags.errata import moment


@pytest.mark.parametrize(
    ("language", "month", "shown"),
    [("en", 1, "2 Jan 2020"), ("ru", 1, "2 янв 2020"), ("ru", 5, "2 мая 2020")],
)
def test_a_moment_is_written_as_the_viewer_would_write_it(language, month, shown):
    with translation.override(language), timezone.override("Europe/Moscow"):
        assert f">{shown}, 01:30:00<" in moment(datetime(2020, month, 1, 22, 30, tzinfo=UTC))
