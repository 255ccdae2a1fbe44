import json

import asyncpg
import pytest

from errata_sdk import CodedError
from errata_sdk.mappings import Mappings, unwrap
from errata_sdk.report import describe_exception
from tests.sdk.peers import mapping, until

RULES = [
    mapping("ERR-100", 500, ["LookupError"], ["/items/{id}"]),
    mapping("ERR-101", 400, ["KeyError"]),
    mapping("ERR-102", 400, ["KeyError"], ["/items/*"]),
    mapping("ERR-103", 400, ["KeyError"], ["/items/new"]),
    mapping("ERR-104", 422, ["json.JSONDecodeError"]),
    mapping("ERR-105", 503, ["sqlalchemy.exc.TimeoutError"]),
    mapping("ERR-106", 200, ["EOFError"]),
    mapping("ERR-107", 404),
    mapping("ERR-108", 404, ["DoesNotExist"], ["/*"]),
    mapping("ERR-109", 404, endpoints=["/items/*"]),
    mapping("ERR-401", 401),
    mapping("ERR-407", 401, endpoints=["/auth/login"]),
    mapping("ERR-702", 400, ["asyncpg.exceptions.DataError"]),
    mapping("ERR-901", 409),
]
MAPPINGS = Mappings.parse(json.dumps({"path_prefix": "/api/v1", "mappings": RULES}).encode())


def caused_by(cause):
    error = RuntimeError()
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "route", "expected"),
    [
        (KeyError(), "/api/v1/other", ("ERR-101", 400)),
        (KeyError(), "/api/v1/items/{id}", ("ERR-102", 400)),
        (KeyError(), "/api/v1/items/new/", ("ERR-103", 400)),
        (KeyError(), "/api/v10/items/new", ("ERR-101", 400)),
        (IndexError(), "/api/v1/items/{id}", ("ERR-100", 500)),
        (IndexError(), "/api/v1/other", ("ERR-999", 500)),
        (json.JSONDecodeError("", "", 0), "/", ("ERR-104", 422)),
        (TimeoutError(), "/", ("ERR-999", 500)),
        (EOFError(), "/", ("ERR-106", 500)),
        (asyncpg.exceptions.NumericValueOutOfRangeError(), "/", ("ERR-702", 400)),
        (caused_by(KeyError()), "/", ("ERR-101", 400)),
        (ExceptionGroup("", [KeyError()]), "/", ("ERR-101", 400)),
        (ExceptionGroup("", [KeyError(), OSError()]), "/", ("ERR-999", 500)),
        (CodedError("ERR-901", status=418), "/", ("ERR-901", 409)),
        (CodedError("ERR-555", status=418), "/", ("ERR-555", 418)),
        (CodedError("ERR-555", status=200), "/", ("ERR-555", 500)),
    ],
)
def test_the_nearest_class_then_the_narrowest_endpoint_gives_the_code(error, route, expected):
    assert MAPPINGS.for_exception(unwrap(error), route) == expected


def test_a_handled_401_takes_its_endpoints_code():
    codes = [MAPPINGS.for_response(401, f"/api/v1/{route}").code for route in ("auth/login", "items")]

    assert codes == ["ERR-407", "ERR-401"]


def test_a_404_has_no_code_unless_one_was_made_for_its_endpoint():
    codes = [MAPPINGS.for_response(404, route).code for route in ("/wp-login.php", "/api/v1/items/{id}")]

    assert codes == [None, "ERR-109"]


def test_an_exception_that_cannot_be_printed_is_still_described():
    class MuteError(Exception):
        def __str__(self):
            raise TypeError

    assert describe_exception(MuteError())["exception_class"].endswith("MuteError")


def test_mappings_are_revalidated_and_outlive_a_restart_during_an_outage(portal, make_errata, monkeypatch):
    monkeypatch.setattr("errata_sdk.worker._MAPPINGS_SECONDS", 0)
    first = make_errata()
    first.start()
    until(lambda: ("GET", 304) in portal.calls)
    first.close()

    portal.refusal = (200, {}, b'{"mappings": 5}')

    assert make_errata().mappings().for_exception(TimeoutError(), "/") == ("ERR-904", 503)
