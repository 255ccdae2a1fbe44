"""Loggers' levels, as one of five."""

import re
from functools import lru_cache

DEBUG, INFO, WARNING, ERROR, FATAL = "debug", "info", "warning", "error", "fatal"
BELOW_ERROR = (DEBUG, INFO, WARNING)
FAILURES = (ERROR, FATAL)

# The tens are Pino's and Bunyan's, with the usual custom ones, and the hundreds Monolog's.
# 40 is left out: it is their warning, but Python's error.
_SPELLINGS = {
    DEBUG: "trace trce trc vrb verbose silly debug dbug dbg fine finer finest config d 10 20 25 100",
    INFO: "info inf information informational notice http success log default i 30 35 200 250",
    WARNING: "warn wrn warning w 300",
    ERROR: "error erro err fail severe exception dpanic e 50 400",
    FATAL: "fatal fata ftl crit critical panic alert emerg emergency f 60 500 550 600",
}
_LEVELS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}
_MAX_WORD_LENGTH = 40
_LEVEL_WITHIN = 160
_colours = re.compile(r"\x1b\[[\d;]*m").sub
# slog writes a level between two others as "ERROR+2", and OpenTelemetry as "ERROR3".
_word = re.compile(r"[a-z]+|\d+$").match
# The first level that a line names is its own: "INFO retrying after ERROR" is no failure.
_first_level = re.compile(
    r"""
    ^([IWEF])\d{4}\ \d\d:
    | ^(trce|dbug|debug|info|warn|warning|fail|error|crit|fatal|panic)(?:\ error)?:\s
    | \b(TRACE|DEBUG|DBG|INFO|INF|NOTICE|WARN|WARNING|WRN|ERROR|ERRO|ERR(?!-)
        |FATAL|FTL|CRITICAL|PANIC|SEVERE)\b
    | (?:level="?|\[)(debug|info|notice|warn|error|fatal|crit|panic)
    | PHP\ (Notice|Warning|Fatal)
    | ^(?:Traceback\ \(most|Exception\ in\ thread|Unhandled\ exception|[\w.]*(?:Error|Exception):\ )
    """,
    re.VERBOSE,
).search


def level_named(name: str) -> str:
    """Empty for a name that is no known level."""
    return _level_named(name[:_MAX_WORD_LENGTH])


@lru_cache(maxsize=256)
def _level_named(name: str) -> str:
    word = _word(_colours("", name).strip().lower())
    return _LEVELS.get(word[0], "") if word else ""


def level_in(text: str) -> str:
    """Of a line of plain text. Empty when it names none."""
    found = _first_level(_colours("", text[:_LEVEL_WITHIN]))
    if found is None:
        return ""
    return _LEVELS[found[found.lastindex].lower()] if found.lastindex else ERROR
