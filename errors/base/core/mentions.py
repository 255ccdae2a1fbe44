"""Finds a user's id inside other text. Ingest and every part of erasure use this one matcher."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote, quote_plus, unquote

from django.db.models import Q

ERASED = "[erased]"
# What stands for an id in a route or a screen's name.
PLACEHOLDER = "{id}"
MIN_DISTINCT_LENGTH = 4

# Accounts are called so, and so are parts of routes and messages.
_COMMON_WORDS = frozenset(
    """admin administrator all anon anonymous api app auth current default demo error false guest home id
    internal login logout me new none null operator public root search self service staff support system test
    true undefined unknown user users web""".split()  # noqa: SIM905
)
_CONTEXT_LENGTH = 60
_needs_no_escapes = re.compile(r"[A-Za-z0-9_.-]*").fullmatch
_BACKSLASHED = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|([nrt])|(?=[\"'/]))")
_HEX_ESCAPE = re.compile(r"%[0-9A-F]{2}|(?<=\\u)[0-9a-f]{4}")

# These would make the id a part of a longer one: anna.k, anna-2, anna@example.com, auth0|anna.
_joined_before = re.compile(r"\w[-.@|]?\Z").search
_joined_after = re.compile(r"[-.@|]?\w").match
_FILE_TYPE = re.compile(r"\.(?:png|jpe?g|webp|gif|svg|json|xml|csv|pdf|html)\b")
# The control characters are MessagePack's, around a dead letter's header.
_named_before = re.compile(
    r"""(?:
        (?:(?<![^\W_])(?:user|uid|пользовател\w{1,2}|юзер\w{0,2})|(?-i:(?<=[a-z])User))
        (?:[-_. ]?(?:id|name)|["']?\s*[:=]\s*\{\s*["']?id)? ["']? [\s:=>\#№(\[\x00-\x1f\ufffd]{1,8} ["']?
        | (?<![^\W_])users?/
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
).search
# A member that says whose record this is, up to its value.
_OWNER = re.compile(
    r"""(?<![\w.]) (?:user[-_.]?id \\*["']? | user \\*" (?:\s*:\s*\{\s*\\*"id\\*")?) \s*[:=]\s* (\\*["'])?
    (?!null\b|None\b) (?=[^\s"'{\[,}&\\]|\\+u)""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"[\w+]+(?:[-.@|][\w+]+)*")
_QUOTED = re.compile(r'"([^"]{1,512})"')


class Mentions:
    """Knows the id as written in plain text, JSON and URLs, and never as a part of a longer id.

    A number, a very short id or a word such as `admin` could be anything. It counts only after a name such as
    `user_id`, or in the user's own text.
    """

    def __init__(self, user_id: str) -> None:
        self.user_id = user_id

    def found_in(self, text: str, *, own: bool = False) -> bool:
        return any(self._spans(text, own))

    def replace(self, text: str, stand_in: str = ERASED, *, own: bool = False) -> str:
        """`own` says that the text is known to be by or about this user, such as their log's screen."""
        pieces, done = [], 0
        for start, end in self._spans(text, own):
            pieces += [text[done:start], stand_in]
            done = end
        return "".join([*pieces, text[done:]]) if pieces else text

    def replace_in_route(self, route: str, *, own: bool = False) -> str:
        """A whole segment goes, as it does for any other id."""
        marked = self.replace(route, "\x00", own=own)
        if marked == route:
            return route
        if "/" not in marked:
            return marked.replace("\x00", PLACEHOLDER)
        return "/".join(PLACEHOLDER if "\x00" in segment else segment for segment in marked.split("/"))

    def owns(self, record: str) -> bool:
        """Of a record that could not be parsed. One that names only other users is theirs."""
        if not any(spelling in record for spelling in self._spellings):
            return False
        names_another = False
        for member in _OWNER.finditer(record):
            for spelling in self._spellings:
                if record.startswith(spelling, member.end()):
                    after = record[member.end() + len(spelling) :][:_CONTEXT_LENGTH]
                    if not after or (after.startswith(member[1]) if member[1] else not _joined_after(after)):
                        return True
            names_another = True
        return not names_another and self.found_in(record)

    def may_be_in(self, *columns: str) -> Q:
        """Narrows a query to the rows that are worth a closer look."""
        tests = [(f"{column}__contains", spelling) for column in columns for spelling in self._spellings]
        return Q(*tests, _connector=Q.OR)

    @cached_property
    def _spellings(self) -> list[str]:
        """Longest first."""
        plain = self.user_id
        if _needs_no_escapes(plain):
            return [plain] if plain else []
        in_json = {_in_json(plain, ascii_only) for ascii_only in (True, False)}
        in_json |= {each.replace("/", "\\/") for each in in_json}
        raw = plain.encode(errors="replace")
        escaped = {*in_json, quote(raw, safe=""), quote(raw, safe="@:+"), quote_plus(raw)}
        escaped |= {_HEX_ESCAPE.sub(lambda found: found[0].swapcase(), each) for each in escaped}
        # JSON may itself be written into a JSON string.
        twice = {_in_json(each, False) for each in escaped}
        return sorted({plain, *escaped, *twice}, key=lambda each: (-len(each), each))

    def _spans(self, text: str, own: bool) -> Iterator[tuple[int, int]]:
        found = [
            (start, start + len(spelling))
            for spelling in self._spellings
            for start in _starts(text, spelling)
        ]
        done = 0
        for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
            before, after = text[max(start - _CONTEXT_LENGTH, 0) : start], text[end : end + _CONTEXT_LENGTH]
            if start >= done and self._counts(unescaped(before), unescaped(after), own):
                yield start, end
                done = end

    def _counts(self, before: str, after: str, own: bool) -> bool:
        user_id = self.user_id
        is_common = user_id.lower() in _COMMON_WORDS or (len(user_id) == 1 and not user_id.isdigit())
        if own and len(user_id) > 2 and not user_id.isalpha():
            # Nobody else is meant by profile_maria.k in maria.k's own log.
            return not (before[-1:].isalnum() or after[:1].isalnum())
        is_segment = before.endswith("/")
        if _joined_before(before[-2:]) or (
            _joined_after(after) and not (is_segment and _FILE_TYPE.match(after))
        ):
            return False
        if not is_common and own:
            return True
        is_word = not is_common and any(map(str.isalpha, user_id))
        if is_word and (len(user_id) >= MIN_DISTINCT_LENGTH or is_segment):
            return True
        # /users/me is a route of its own.
        return not (is_common and is_segment) and bool(_named_before(before))


def possible_ids(text: str) -> set[str]:
    """What might be an id in this text, for when only hashes of the ids are known."""
    plain = unescaped(text)
    words = set(_WORD.findall(plain))
    return {*words, *(_FILE_TYPE.sub("", word) for word in words), *_QUOTED.findall(plain)}


def unescaped(text: str) -> str:
    if "\\" in text:
        text = _BACKSLASHED.sub(
            lambda found: chr(int(found[1], 16)) if found[1] else " " * bool(found[2]), text
        )
    return unquote(text) if "%" in text else text


def _in_json(text: str, ascii_only: bool) -> str:
    return json.dumps(text, ensure_ascii=ascii_only)[1:-1]


def _starts(text: str, spelling: str) -> Iterator[int]:
    start = text.find(spelling)
    while start >= 0:
        yield start
        start = text.find(spelling, start + 1)
