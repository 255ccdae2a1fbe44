"""Remembers the texts in which a search found nothing: a bug repeats its source code, SQL and trace."""

MAX_TEXT_BYTES = 32 * 1024
_MAX_BYTES = 1024**2
_ENTRY_BYTES = 150

# The text, its layer, and whether it is a report's `extra`.
Key = tuple[bytes, int, bool]


class HarmlessTexts:
    def __init__(self) -> None:
        # Whether each has SQL, which changes how later parameters are read.
        self.has_sql: dict[Key, bool] = {}
        self._size = 0

    def add(self, key: Key, *, has_sql: bool) -> None:
        if self._size > _MAX_BYTES:
            self.has_sql, self._size = {}, 0
        self.has_sql[key] = has_sql
        self._size += len(key[0]) + _ENTRY_BYTES
