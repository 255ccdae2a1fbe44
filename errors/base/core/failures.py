"""Tells a failure that a record caused from one that any record would have met."""

import traceback

from django import db

# SQLSTATE classes: cardinality, a limit of PostgreSQL's, an error raised by a trigger, an internal error.
_CAUSED_BY_DATA = ("21", "54", "P0", "XX")

OUR_PACKAGES = ("errors", "replay", "portal")


class OutageError(Exception):
    """Something that Errata depends on is away. The same work should be tried again later."""


def is_outage(error: Exception) -> bool:
    if isinstance(error, db.DataError | db.IntegrityError):
        return False
    if isinstance(error, db.Error):
        return not (getattr(error.__cause__, "sqlstate", None) or "").startswith(_CAUSED_BY_DATA)
    return isinstance(error, OutageError | OSError)


def cause_of(error: Exception) -> str:
    """The class, and the place in our code. The message is left out, since it may quote the record."""
    name = type(error.__cause__ if isinstance(error, db.Error) and error.__cause__ else error).__name__
    ours = [
        f"{module}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (module := frame.f_globals.get("__name__", "")).partition(".")[0] in OUR_PACKAGES
    ]
    return f"{name}, {ours[-1]}" if ours else name
