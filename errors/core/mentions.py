"""Finds a user's id inside other text, for erasure."""

import json
import re
from urllib.parse import quote, quote_plus

SHORTEST_DISTINCT_ID = 4
# Another word character, or a hyphen or dot that leads to one, would make it part of a longer id.
_STARTS = r"(?:(?<!\w)(?<!\w[-.])|(?<=%[0-9a-f]{2})|(?<=\\[nrt]))"
_ENDS = r"(?!\w|[-.]\w)"
_NAMED = r"user(?:[_-]?id)?(?:\W|%[0-9a-f]{2}){1,8}?"


class Mentions:
    """Knows the id as written in plain text, JSON and URLs.

    A number or a very short id could be anything, so it counts only after a name such as `user_id`.
    """

    def __init__(self, user_id: str) -> None:
        self.user_id = user_id
        escaped = [json.dumps(user_id, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)]
        self._spellings = sorted({user_id, *escaped, quote(user_id, safe=""), quote_plus(user_id)})
        self.distinct = len(user_id) >= SHORTEST_DISTINCT_ID and not user_id.isdigit()
        spellings = "|".join(map(re.escape, self._spellings))
        self._pattern = re.compile(f"(?i:({_STARTS if self.distinct else _NAMED}))(?:{spellings}){_ENDS}")

    def found_in(self, content: str | bytes) -> bool:
        text = content if isinstance(content, str) else content.decode(errors="replace")
        return any(spelling in text for spelling in self._spellings) and bool(self._pattern.search(text))

    def replace(self, text: str, stand_in: str) -> str:
        return self._pattern.sub(lambda found: found[1] + stand_in, text)
