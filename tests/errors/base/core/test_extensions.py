import pytest
from django.core.exceptions import ImproperlyConfigured

from errors.base.core.extensions import ExtensionPoint


def test_an_extension_point_that_was_never_wired_fails_loudly():
    steps = ExtensionPoint("steps of retention")
    with pytest.raises(ImproperlyConfigured, match="steps of retention"):
        list(steps)

    steps.add(1, 2)
    steps.add(3)

    assert list(steps) == [1, 2, 3]
