"""Which group and series a log belongs to.

Ids are hashes, so ingest needs no look-up. A change to what they hash takes a new RULE_VERSION, and a
migration that lists the stored groups as `FormerGroup`s, so that new logs find them again.
"""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from errors.base.core.text import clean
from errors.base.jsontext import MalformedJson, leaves, members, text
from errors.logs.titles import telling_title, title_of, title_of_template
from errors.logs.traces.blame import blame_in

RULE_VERSION = 2
# Small enough for a JavaScript number.
ID_BITS = 52
NAME_LENGTH = 200
FINGERPRINT_LENGTH = 2000
# The columns that a log's group is found from.
GROUPED_BY = (
    *("application_id", "service_name", "error_code", "exception_class", "route"),
    *("message", "stack_trace", "user_id", "extra"),
)

# In a fingerprint, Sentry's word for what the log would be grouped by without one.
_is_default = re.compile(r"\{\{ ?default ?\}\}").fullmatch
_CLASS_PREFIX = re.compile(r"^.*[.:\\$+]")


class Bug(NamedTuple):
    """A log's group."""

    id: int
    # Of the root cause.
    exception_class: str
    frame: str
    title: str


class Series(NamedTuple):
    group_id: int
    service_name: str
    error_code: str
    exception_class: str
    route: str
    environment: str
    release: str
    screen: str
    http_status: int | None
    from_replay: bool = False
    is_noise: bool = False
    was_caught: bool = False

    @property
    def id(self) -> int:
        return _hashed(self)


def bug_of(application_id: int, log: Mapping[str, str], *, route: str, extra: str) -> Bug:
    fingerprint, template = _hints(extra)
    bug = _by_frame(application_id, log, route, template) or by_message(application_id, log, route, template)
    if not fingerprint:
        return bug
    parts = "\0".join(str(bug.id) if _is_default(part) else part for part in fingerprint)
    key = (RULE_VERSION, application_id, log["service_name"], "given", parts[:FINGERPRINT_LENGTH])
    return bug._replace(id=_hashed(key))


def stored_bug(log: Mapping[str, Any]) -> Bug:
    """What today's rule makes of a stored log's GROUPED_BY."""
    return bug_of(log["application_id"], log, route=log["route"], extra=log["extra"])


def by_message(application_id: int, log: Mapping[str, str], route: str, template: str = "") -> Bug:
    """Without a template this is all of rule 1, so it keeps that rule's ids."""
    user_id, name = log["user_id"], log["exception_class"]
    title = title_of_template(template, user_id) if template else title_of(log["message"], user_id)
    key = (1, application_id, log["service_name"], log["error_code"], name, route, title)
    return Bug(_hashed(key), name, "", title)


def _by_frame(application_id: int, log: Mapping[str, str], route: str, template: str) -> Bug | None:
    name, message = log["exception_class"], log["message"]
    if not (log["stack_trace"] and (found := blame_in(log["stack_trace"], message))):
        return None
    if (found.is_wrapped or not name) and found.root_class != log["user_id"]:
        name = found.root_class[:NAME_LENGTH] or name
    if found.is_wrapped or not message:
        message = found.root_message or message
    title = telling_title(message, log["user_id"])
    place = (found.label, found.source, (route or title) if found.is_vague else "")
    kind = _CLASS_PREFIX.sub("", name) if name else title_of_template(template, log["user_id"])
    key = (RULE_VERSION, application_id, log["service_name"], log["error_code"], kind, *place)
    return Bug(_hashed(key), name, found.label[:NAME_LENGTH], title)


def _hints(extra: str) -> tuple[list[str], str]:
    """The record's `fingerprint` and `message_template`, which stay among its other fields."""
    if '"fingerprint"' in extra or '"message_template"' in extra:
        with suppress(MalformedJson):
            given = members(extra.encode())
            parts = [clean(part) for _, part in leaves(given.get("fingerprint", b"null")) if part]
            template = clean(text(given.get("message_template", b"null")))
            return [] if all(map(_is_default, parts)) else parts, template
    return [], ""


@lru_cache(maxsize=16384)
def _hashed(fields: tuple[object, ...]) -> int:
    digest = hashlib.sha256("\x00".join(map(str, fields)).encode()).digest()
    return int.from_bytes(digest[:8]) >> (64 - ID_BITS)
