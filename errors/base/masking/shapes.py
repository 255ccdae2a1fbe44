"""Secrets that can be told by their look, whatever they are called."""

import binascii
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from errors.base.masking.budget import Budget
from errors.base.masking.patterns import Bounds, finder

Find = Callable[[bytes, Budget], Iterator[Bounds]]


class Shape(NamedTuple):
    # RE2. Matches every text in which `find` finds something, also with `\/` for `/` or `+` for space.
    hint: str
    find: Find


def _matching(lead: bytes, pattern: bytes, accept: Callable[[bytes], object] = bool) -> Find:
    """`pattern` is tried where `lead` starts. Should it fail, it must not have read past the next lead."""
    next_lead, match = finder(lead), re.compile(pattern).match

    def find(text: bytes, budget: Budget) -> Iterator[Bounds]:
        position = 0
        while bounds := next_lead(text, position):
            budget.spend(6)
            found = match(text, bounds[0])
            position = found.end() if found else bounds[1]
            if found and accept(found[found.lastindex or 0]):
                yield found.span(found.lastindex or 0)

    return find


def basic_password(token: bytes) -> bytes:
    """The password in a Basic token, or its user if that is all there is. Empty if it is no such token."""
    try:
        decoded = binascii.a2b_base64(token + b"==")
        readable = decoded.decode().isprintable()
    except ValueError:
        return b""
    user, colon, password = decoded.partition(b":")
    return (password or user) if readable and colon else b""


_is_word = re.compile(rb"[A-Za-z][a-z]{0,14}\.?").fullmatch
_ISSUED = re.compile(
    rb"(?:4\d{3}|220[0-4]|62\d\d|6011|64[4-9]\d|65\d\d|35[2-8]\d|50(?:18|20|38)|6304|67(?:59|6[1-3]))"
    rb"\d{12}(?:\d{3})?|3[47]\d{13}"
    rb"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720|8600|9860)\d{12}"
)
_CARD_HINT = r"[2-9]\d{14}|[2-9]\d{3}[ +-](?:\d{6}[ +-]\d{5}|\d{4}[ +-]\d{4}[ +-]\d{4})"
# Long ids are common, so the search itself is written to pass them by. No attempt reads more than 30 bytes.
_card_numbers = re.compile(
    rb"[2-689](?<![A-Za-z0-9].)(?<!\d\..)(?=(\d{14,18}+)(?![A-Za-z0-9]|\.\d)"
    rb"|(?<![0-9a-fA-F]{4}-.)(\d{3}[ -](?:\d{6}[ -]\d{5}|\d{4}[ -]\d{4}[ -]\d{4}))"
    rb"(?![A-Za-z0-9])([ -]\d{3}\b)?)"
).finditer
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def is_card_number(spelled: bytes) -> bool:
    digits = spelled.translate(None, b" -")
    if not _ISSUED.fullmatch(digits):
        return False
    return (sum(digits[-1::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)) % 10 == 0


def _cards(text: bytes, budget: Budget) -> Iterator[Bounds]:
    for found in _card_numbers(text):
        budget.spend(1 if found[1] else 3)
        for end in (found.end(3), found.end(2), found.end(1)):
            if end > 0 and is_card_number(text[found.start() : end]):
                yield found.start(), end
                break


_VENDOR_KEY = (
    r"errata_[\w-]{43}|[sr]k_(?:live|test)_\w{16}|sk-[\w-]{32}|gh[pousr]_\w{36}|github_pat_\w{22}"
    r"|glpat-[\w-]{20}|xox[abprs]-[\w-]{10}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|whsec_\w{16}"
    r"|(?:bot)?\d{8,10}:AA[\w-]{33}"
)
_WEBHOOK = rb"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/"

SHAPES = (
    Shape(
        r"(?i:bearer)[ +]",
        _matching(rb"(?i:bearer) ", rb"(?i:bearer) ++([\w.~+/=|:-]{4,}+)", lambda token: not _is_word(token)),
    ),
    Shape(
        r"(?i:basic)[ +]",
        _matching(rb"\b(?i:basic) ", rb"(?i:basic) ++([A-Za-z0-9+/]{4,}+={0,2})", basic_password),
    ),
    Shape(
        r"eyJ[\w-]{7}",
        _matching(rb"eyJ[\w-]{7}", rb"eyJ[\w-]{7,}+(?:\.[\w-]*+){0,4}", lambda token: b"." in token[:-1]),
    ),
    Shape(
        r':\\*/\\*/[^ "]*@',
        _matching(
            rb'://(?:[^\s"/]*@|[^\s"/:]*:(?:\d*[^\d\s"/]|\d*/[^\s"]*@)|[\w-]{64})',
            rb'://(?:[^\s"/:]*+:([^\s"/]+)@|[^\s"/:@]*+:(?!\d++/)((?:[^\s"/@]++|/(?!/))++)@|([\w-]{16,}+):?@)',
        ),
    ),
    Shape(
        r"PRIVATE[ +]KEY",
        _matching(
            rb"-----BEGIN ",
            rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
            rb"(?:[^-]++|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?",
        ),
    ),
    Shape(
        r"curl[ +]",
        _matching(
            rb"curl [^\n]*?(?:-u|--user) ",
            rb"""curl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[^\s:]{0,100}+:([^\s"']++)""",
        ),
    ),
    # An SDK's breadcrumbs list each address that the service called.
    Shape(
        r"hooks\.slack\.com|discord(?:app)?\.com",
        _matching(_WEBHOOK, _WEBHOOK + rb"(?:\w{1,30}+/){1,3}+([\w-]{16,}+)"),
    ),
    Shape(
        _VENDOR_KEY, _matching(_VENDOR_KEY.encode(), rb"(?<![A-Za-z0-9])(?:%s)[\w-]*+" % _VENDOR_KEY.encode())
    ),
    Shape(_CARD_HINT, _cards),
)
CARD = len(SHAPES) - 1
