"""Reads from SQL text whether it writes, and what it does to the transaction."""

import re
from functools import lru_cache
from typing import NamedTuple

# Where the guard stores idempotency keys.
KEYS_TABLE = "errata_keys"
_MAX_CACHED_CHARS = 4096
_READS = frozenset(
    "select with values table show set reset explain describe pragma use begin start release lock declare "  # noqa: SIM905
    "fetch move close prepare deallocate discard listen unlisten".split()
)
# Quoted names are matched only so that what is inside them is not taken for a string or a comment.
_NOISE = re.compile(r"""("[^"]*"|`[^`]*`)|'[^']*(?:'|$)|--[^\n]*|/\*.*?(?:\*/|$)""", re.DOTALL)
_FIRST_WORD = re.compile(r"[\s(]*(\w*)")
_NAME = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|\w+)"""
_WRITE = re.compile(
    r"(?<![\w\"`.])(?:(?:insert|replace|merge)(?: or \w+| ignore)? into|delete from"
    r"|(?<!for )(?<!do )(?<!key )(?<!then )update)"
    rf"(?: only)? ((?:{_NAME}\.)*{_NAME})"
)
_LAST_LOGIN = re.compile(r"""update \S+ set ["`]?last_login["`]? ?= ?[^,]* where """)
_SAVEPOINT = re.compile(r"(savepoint|rollback to)(?: savepoint)? (\S+)")


class Statement(NamedTuple):
    # "write", "savepoint", "rollback to", "commit" or "rollback".
    action: str
    # A savepoint's name, or the tables written. A write with none, such as a CALL, may have changed any.
    names: tuple[str, ...] = ()

    def writes_beyond(self, ignored_tables: frozenset[str]) -> bool:
        return not self.names or any(
            name not in ignored_tables and name.rpartition(".")[2] not in ignored_tables
            for name in self.names
        )

    @property
    def stores_key(self) -> bool:
        return any(name.rpartition(".")[2] == KEYS_TABLE for name in self.names)


def effects_of(sql: str) -> tuple[Statement, ...]:
    """Without reads. A function that writes, called from a SELECT, cannot be seen."""
    if sql.startswith("SELECT ") and ";" not in sql:
        return ()
    return _remembered(sql) if len(sql) <= _MAX_CACHED_CHARS else _parse(sql)


def _parse(sql: str) -> tuple[Statement, ...]:
    text = " ".join(_NOISE.sub(lambda match: match[1] or " ", sql).lower().split())
    return tuple(filter(None, (_statement(part.strip()) for part in text.split(";"))))


def _statement(text: str) -> Statement | None:
    word = match[1] if (match := _FIRST_WORD.match(text)) else ""
    if savepoint := _SAVEPOINT.match(text):
        return Statement(savepoint[1], (savepoint[2],))
    if word in ("commit", "end", "rollback"):
        return Statement("rollback" if word == "rollback" else "commit")
    if not text or _LAST_LOGIN.match(text):
        return None
    if word in _READS and word not in ("with", "explain"):
        return None
    tables = tuple(re.sub(r'["`\[\]]', "", name) for name in _WRITE.findall(text))
    return Statement("write", tables) if tables or word not in _READS else None


_remembered = lru_cache(maxsize=1024)(_parse)
