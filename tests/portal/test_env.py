import pytest

from portal import env


@pytest.mark.parametrize("value", ["new=,old=", " new=, old=,", "new= old="])
def test_keys_are_read_as_typed_or_as_copied_from_a_rotated_secrets_file(monkeypatch, value):
    monkeypatch.setenv("ERRATA_ENCRYPTION_KEYS", value)
    assert env.items("ERRATA_ENCRYPTION_KEYS") == ["new=", "old="]
