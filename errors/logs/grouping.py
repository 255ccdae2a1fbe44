"""Which group and series a log belongs to.

Ids are hashes, so ingest needs no look-up. Any change to what they hash takes a new RULE_VERSION, and so does
one that gives most messages another title: new logs then start new groups, and the old ones stay as they are.
"""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from errors.base.core.mentions import Mentions

RULE_VERSION = 1
TITLE_LENGTH = 300
# Small enough for a JavaScript number.
ID_BITS = 52

# After these words, quotes hold a name from the code or the schema, and another name is another bug.
_NAMING = ("column", "relation", "constraint", "table", "attribute", "argument", "named")
_NAME = "(?:{}) [\\w.]+ [\"']".format("|".join(rf"(?<={word}\ .)" for word in _NAMING))
# The line is cut first, so a quote or a bracket may end with it.
_VARIABLE = re.compile(
    rf"""
    " (?<!\w.) (?!{_NAME}) [^"]* "? | ' (?<!\w.) (?!{_NAME}) [^']* '? | « [^»]* »?
    | \{{ (?:.*\}}(?![,\]])|.*) | \[ (?=[\[{{(]) (?:.*\](?!,)|.*) | \[ [^\]]* \]? | \( (?<==.) [^)]* \)?
    | \b[a-z]+://\S+
    | (?<![\w$.+-]) [a-zA-Z_$.+-]*+ [\d@] (?:[\w@+-]|[.:](?=\w))*
    """,
    re.VERBOSE,
)
_LIST = re.compile("…(?:, ?…)+")


class Series(NamedTuple):
    application_id: int
    service_name: str
    error_code: str
    exception_class: str
    route: str
    title: str
    environment: str
    release: str
    screen: str
    http_status: int | None
    from_replay: bool = False
    is_noise: bool = False


def title_of(message: str, user_id: str = "") -> str:
    """The first line, with the user's id, quoted text, lists, URLs and anything holding a digit replaced."""
    if user_id and user_id in (head := message[: TITLE_LENGTH + len(user_id)]):
        # As a digit, it gives the title that an id with digits gives.
        message = Mentions(user_id).replace(head, "0", own=True)
    title = _VARIABLE.sub("…", message[:TITLE_LENGTH].strip().partition("\n")[0].rstrip())
    return _LIST.sub("…", title) if "…," in title else title


@lru_cache(maxsize=8192)
def group_and_series_ids(series: Series) -> tuple[int, int]:
    group = series[: Series._fields.index("title") + 1]
    return _hashed(group), _hashed(series)


def _hashed(fields: tuple[object, ...]) -> int:
    digest = hashlib.sha256("\x00".join(map(str, (RULE_VERSION, *fields))).encode()).digest()
    return int.from_bytes(digest[:8]) >> (64 - ID_BITS)
