"""What differs between two states of a registry, and how large a step that is."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from errors.registry.content import SETTINGS, Content

# Changing one of these, or a text, changes no behaviour.
WORDING = ("description", "owner", "runbook")


@dataclass(frozen=True)
class FieldChange:
    # Such as `allow_retry`, `texts.ru.title` or `domains.7.team`.
    field: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Change:
    subject: str
    # added, removed or changed
    kind: str
    fields: list[FieldChange]


def flattened(value: object, path: str = "") -> dict[str, Any]:
    """Leaves by dotted path. Empty ones are left out."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if not isinstance(value, dict):
        return {} if value in (None, "", []) else {path: value}
    inner = (flattened(item, f"{path}.{name}" if path else name) for name, item in value.items())
    return {name: leaf for leaves in inner for name, leaf in leaves.items()}


def change_of(subject: str, old: msgspec.Struct | None, new: msgspec.Struct | None) -> Change:
    before, after = flattened(old), flattened(new)
    fields = [FieldChange(name, before.get(name), after.get(name)) for name in before | after]
    kind = "added" if old is None else "removed" if new is None else "changed"
    return Change(subject, kind, [field for field in fields if field.before != field.after])


def diff(old: Content, new: Content) -> list[Change]:
    before, after = old.parts(), new.parts()
    sides = ((each, before.get(each), after.get(each)) for each in [*sorted(old.codes | new.codes), SETTINGS])
    return [change_of(subject, was, now) for subject, was, now in sides if was != now]


def step_of(changes: Iterable[Change]) -> str:
    """Major for a removal, minor for an added code or changed behaviour, else patch."""
    of_codes = [change for change in changes if change.subject != SETTINGS]
    if any(change.kind == "removed" for change in of_codes):
        return "major"
    names = {field.field for change in of_codes for field in change.fields}
    return (
        "minor" if any(name not in WORDING and not name.startswith("texts.") for name in names) else "patch"
    )


def summary_of(changes: Iterable[Change]) -> dict[str, int]:
    kinds = Counter(change.kind for change in changes)
    return {kind: kinds[kind] for kind in ("added", "changed", "removed")}


def audited(changes: list[Change]) -> dict[str, Any]:
    """`before` and `after` for an audit row."""
    return {
        side: {
            change.subject: {each.field: getattr(each, side) for each in change.fields} for change in changes
        }
        for side in ("before", "after")
    }
