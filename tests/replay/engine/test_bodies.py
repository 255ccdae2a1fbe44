import pytest

from replay.fixes import NotApplicable, parse_fix
from replay.operations.bodies import patched
from replay.operations.requests import requests_of
from tests.support.logs import add_log
from tests.support.replaying import operation_of


@pytest.fixture
def fixed(application):
    payload = b'{"password": "hunter2-x", "items": ["milk"], "hint": "query-secret"}'
    operation = operation_of(add_log(application, raw_payload=payload, endpoint="/pay?token=query-secret"))
    request = requests_of([operation])[operation.pk]
    return lambda step: patched(request, parse_fix(b"[%b]" % step), application.masker())


@pytest.mark.parametrize(
    "step",
    [
        b'{"op": "move", "from": "/password", "path": "/note"}',
        b'{"op": "rename", "path": "/password", "to": "note"}',
        b'{"op": "copy", "from": "/password", "path": "/note"}, {"op": "remove", "path": "/password"}',
    ],
)
def test_a_fix_cannot_put_a_secret_where_the_next_log_would_show_it(fixed, step):
    with pytest.raises(NotApplicable, match="not masked"):
        fixed(step)


def test_a_secret_may_take_another_masked_name_and_other_fixes_apply(fixed):
    body = fixed(b'{"op": "rename", "path": "/password", "to": "pwd"}, {"op": "first", "path": "/items"}')
    assert body.exact == b'{"pwd": "hunter2-x", "items": "milk", "hint": "query-secret"}'
    assert body.shown == b'{"pwd": "[masked]", "items": "milk", "hint": "[masked]"}'
