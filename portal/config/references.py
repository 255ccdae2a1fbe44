"""A document holds no secret, only `${NAME}`: a variable in the environment of whoever applies it."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any
from zlib import crc32

from errors.base.core.problems import Invalid
from portal.config.section import Path, Section, Values, leaves, nested

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# A new row gets one of its own if none is given.
_GENERATED = ("signing_secret",)


def with_references(section: Section, label: str, values: Values, taken: set[str]) -> Values:
    """Adds the names that it uses to `taken`."""
    flat = {}
    for path, value in leaves(values).items():
        if value and section.secret_field(path):
            flat[path] = f"${{{_variable(section, label, path, taken)}}}"
        elif value != "" or not section.secret_field(path):
            flat[path] = value
    return nested(flat)


def resolved(
    section: Section, item: Values, stored: Values, variables: Mapping[str, str]
) -> tuple[Values, list[str]]:
    """The item with its secrets in place, and notes. Raises Invalid.

    A secret whose variable is not set is left out, not copied from `stored`. The functions that save then
    keep it, and still refuse to send it to a new address.
    """
    flat, saved, unset = leaves(item), leaves(stored), {}
    for path, value in flat.items():
        if name := _name_in(section, path, value):
            flat[path] = variables.get(name) or saved.get(path)
            if not variables.get(name):
                unset[path] = name
    notes = []
    kept: set[Path] = set()
    for path, name in unset.items():
        field = section.secret_field(path) or path
        kept.update(_under(field, flat))
        if not saved.get(path) and path == _GENERATED:
            notes.append(f"{name} is not set, so a new secret is made and not shown. Set it and apply again.")
        elif not saved.get(path):
            raise Invalid(f"{'.'.join(path)}: The variable {name} is not set.")
        elif _under(field, flat) != _under(field, saved):
            raise Invalid(f"{'.'.join(field)}: It is replaced whole, so set the variable {name} too.")
        else:
            notes.append(f"{name} is not set, so the stored secret stays.")
    return nested({path: value for path, value in flat.items() if path not in kept}), notes


def _name_in(section: Section, path: Path, value: Any) -> str | None:
    reference = REFERENCE.fullmatch(value) if isinstance(value, str) else None
    is_secret = bool(value and section.secret_field(path))
    if is_secret and not reference:
        raise Invalid(f"{'.'.join(path)}: This is a secret. Put it in a variable, and write ${{NAME}} here.")
    if reference and not is_secret:
        raise Invalid(f"{'.'.join(path)}: Only a secret can come from a variable. Write the value here.")
    return reference[1] if reference else None


def _under(field: Path, flat: Mapping[Path, Any]) -> dict[Path, Any]:
    return {path: value for path, value in flat.items() if path[: len(field)] == field}


def _variable(section: Section, label: str, path: Path, taken: set[str]) -> str:
    """Such as CHANNEL_ON_CALL_TOKEN. A checksum stands for a label that a shell could not spell."""
    own = label if label.isascii() else f"{label} {crc32(label.encode()):08x}"
    stem = "_".join(
        re.findall("[A-Za-z0-9]+", " ".join([section.name.removesuffix("s"), own, *path]))
    ).upper()
    numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    name = next(each for each in numbered if each not in taken)
    taken.add(name)
    return name
