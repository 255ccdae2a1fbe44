import pytest

from drills.kills import kills
from drills.limits import limits
from drills.schema import schema

pytestmark = pytest.mark.slow


def broken(checks):
    checks = list(checks)
    assert len(checks) > 1
    return [str(check) for check in checks if not check.held]


def test_four_kills_under_load_break_no_promise(tmp_path):
    assert broken(kills(tmp_path, seed=1, rounds=4)) == []


def test_requests_past_a_limit_are_refused_under_a_memory_cap(tmp_path):
    assert broken(limits(tmp_path, at_once=3)) == []


def test_generated_requests_cause_no_server_error(tmp_path):
    assert broken(schema(tmp_path, seed=1, examples=3, phases="fuzzing")) == []
