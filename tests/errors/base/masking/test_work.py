"""Masking does work in proportion to the size of its input. The work is counted, not timed."""

import importlib
import re
import sys
from re import _constants, _parser
from types import SimpleNamespace
from unittest import mock

import pytest
import re2
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.masking.bodies import STRUCTURED, TEXTS, Body

SMALL = 2_500
FRAGMENTS = [
    *(
        "password",
        "token",
        "name",
        "value",
        "field",
        "пароль",
        "Bearer ",
        "eyJhbGciOi",
        "://",
        "curl ",
        "4111",
    ),
    *(
        "[parameters: ",
        "input_value=",
        "Key (a)=(",
        "insert into t values ",
        "Command ",
        "loc': ('",
        "LINE 1: ",
    ),
    *("...", "--", "</", "%25", "\\", "#", "a", *"=:,'\"()[]{}<>$ \n"),
]


class Counted:
    """A pattern that adds to the meter the bytes that it passed, or could have passed before it failed."""

    def __init__(self, pattern, meter):
        self._pattern, self._meter, self.pattern = pattern, meter, pattern.pattern

    def match(self, text, start=0, *end):
        found = self._pattern.match(text, start, *end)
        self._meter.bytes += (
            found.end() if found else min(len(text), *end, len(text)) if end else start
        ) - start
        return found

    def search(self, text, start=0, end=sys.maxsize):
        start, end = min(start, len(text)), min(end, len(text))
        found = self._pattern.search(text, start, end)
        self._meter.bytes += (found.end() if found and isinstance(found, re.Match) else end) - start
        return found

    def finditer(self, text, start=0, end=sys.maxsize):
        for found in self._pattern.finditer(text, start, end):
            self._meter.bytes += found.end() - start
            start = found.end()
            yield found
        self._meter.bytes += min(end, len(text)) - start

    def __getattr__(self, method):
        def whole(*arguments):
            self._meter.bytes += len(arguments[method == "sub"])
            return getattr(self._pattern, method)(*arguments)

        return whole


@pytest.fixture(scope="module")
def metered():
    """A second copy of the package, whose patterns are counted."""
    meter = SimpleNamespace(bytes=0, patterns=[])

    def counting(module):
        def compile_counted(*arguments):
            meter.patterns.append(module.compile(*arguments))
            return Counted(meter.patterns[-1], meter)

        return SimpleNamespace(**vars(module) | {"compile": compile_counted})

    package = importlib.import_module("errors.base.masking")
    modules = {"re": counting(re), "re2": counting(re2)}
    with mock.patch("errors.base.masking", package), mock.patch.dict(sys.modules, modules):
        for name in [name for name in sys.modules if name.startswith("errors.base.masking")]:
            del sys.modules[name]
        meter.masker = importlib.import_module("errors.base.masking").Masker()
        # Small inputs then meet the limits that large ones do.
        sys.modules["errors.base.masking.budget"]._BASE = 100
    return meter


def work(meter, mask, *arguments):
    """The calls made, and a call's worth for every 20 bytes that a pattern read."""
    calls = meter.bytes = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event in ("call", "c_call")

    sys.setprofile(count)
    try:
        mask(*arguments)
    finally:
        sys.setprofile(None)
    return calls + meter.bytes // 20


def assert_linear(meter, body, max_per_byte):
    small, large = body.build(SMALL), body.build(10 * SMALL)
    ways = [lambda data: meter.masker.mask_body(data, body.content_type)]
    if body.content_type == "text/plain":
        ways.append(lambda data: meter.masker.mask_text(data.decode()))
    for mask in ways:
        less, more = work(meter, mask, small), work(meter, mask, large)
        # Below one step a byte, it only matters where the budget happened to run out.
        assert more <= max(12 * less, len(large))
        assert more <= max_per_byte * len(large)


@pytest.mark.parametrize("name", [*TEXTS, *STRUCTURED])
def test_ten_times_the_size_is_at_most_twelve_times_the_work(metered, name):
    assert_linear(metered, (TEXTS | STRUCTURED)[name], max_per_byte=3 if name in TEXTS else 12)


@settings(max_examples=60)
@given(*[st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=size).map("".join) for size in (3, 6)])
def test_so_it_is_for_any_repeated_text(metered, head, unit):
    assert_linear(metered, Body(f"token=Rk7mP2vX9q\n{head}", unit), max_per_byte=3)


def backtracking_loops(parsed):
    for operation, argument in parsed:
        if operation in (_constants.MAX_REPEAT, _constants.MIN_REPEAT):
            _, most, inner = argument
            if most > 4 and inner.getwidth() != (1, 1):
                yield inner
        yield from (loop for inner in subpatterns(argument) for loop in backtracking_loops(inner))


def subpatterns(argument):
    if isinstance(argument, _parser.SubPattern):
        yield argument
    elif isinstance(argument, tuple | list):
        yield from (inner for item in argument for inner in subpatterns(item))


def test_no_pattern_can_backtrack_into_a_repeated_group(metered):
    """The meter cannot see inside one attempt to match, and that is how an attempt becomes exponential."""
    patterns = [each for each in metered.patterns if isinstance(each, re.Pattern)]
    assert len(patterns) > 100
    assert [each for each in patterns if any(backtracking_loops(_parser.parse(each.pattern)))] == []
