"""What differs between an application's settings at two moments."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from errors.base.access.models import Application
from errors.base.masking import MASK
from portal.config.section import Path, Section, Values, leaves
from portal.config.sections import SECTIONS


class Stored(NamedTuple):
    label: str
    values: dict[Path, Any]


# By a section's name and a row's key.
Snapshot = dict[str, dict[object, Stored]]


def snapshot_of(application: Application) -> Snapshot:
    return {
        section.name: {
            row.pk: Stored(section.label(row), leaves(section.read(row))) for row in section.rows(application)
        }
        for section in SECTIONS
    }


def changes_between(before: Snapshot, after: Snapshot) -> Iterator[Values]:
    """As `ConfigChangeSerializer` has them. Secrets are masked."""
    for section in SECTIONS:
        old, new = before[section.name], after[section.name]
        for key, row in (old | new).items():
            if key not in new:
                action, fields = "delete", []
            else:
                action = "change" if key in old else "add"
                fields = list(_differences(section, old[key].values if key in old else {}, row.values))
            if fields or action == "delete":
                yield {
                    "action": action,
                    "section": section.name,
                    "item": old.get(key, row).label,
                    "settings": fields,
                }


def _differences(section: Section, old: dict[Path, Any], new: dict[Path, Any]) -> Iterator[Values]:
    for path in old | new:
        sides = old.get(path), new.get(path)
        if sides[0] != sides[1]:
            before, after = (MASK if side and section.secret_field(path) else side for side in sides)
            yield {"name": ".".join(path), "before": before, "after": after}
