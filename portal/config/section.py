"""One kind of setting in the document. It reads and writes through the API's serializer and functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Model
from rest_framework.serializers import Serializer

from errors.base.access.actors import Actor
from errors.base.access.models import Application

Values = dict[str, Any]
# The names that lead to a value, such as ("auth", "jwt", "key").
Path = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Section:
    name: str
    model: type[Model]
    serializer: type[Serializer]
    # Takes the stored row, or None to add one, and validated values.
    save: Callable[[Actor, Any, Values], object]
    # Gives the row of a section that is one object, not a list.
    single: Callable[[Application], Model] | None = None
    delete: Callable[[Actor, Any], None] | None = None
    # Work that follows from all of a document's changes to the section, and so is done once.
    after_changes: Callable[[Application], None] | None = None
    # An item stands for the stored row with the same values of these, unless `is_same` judges by them.
    identity: tuple[str, ...] = ()
    is_same: Callable[[Any, Values], bool] | None = None
    label: Callable[[Any], str] = str
    # From the serializer's answer to all of the row's settings: adds its secrets, and drops other kinds'.
    complete: Callable[[Any, Values], Values] = lambda _row, values: values
    # Parts of a write-only field that are no secret.
    public: tuple[Path, ...] = ()

    @cached_property
    def _reader(self) -> Serializer:
        """Building a serializer's fields costs more than reading a row with them."""
        return self.serializer()

    @cached_property
    def fields(self) -> list[str]:
        return [name for name, field in self._reader.fields.items() if not field.read_only]

    @cached_property
    def secret_fields(self) -> list[Path]:
        return _write_only(self._reader, ())

    def secret_field(self, path: Path) -> Path | None:
        """The field that holds this value, if the value is a secret."""
        if any(path[: len(each)] == each for each in self.public):
            return None
        return next((each for each in self.secret_fields if path[: len(each)] == each), None)

    def rows(self, application: Application) -> list[Any]:
        if self.single:
            return [self.single(application)]
        return list(self.model._default_manager.filter(application=application).order_by("pk"))

    def read(self, row: Model) -> Values:
        """With its secrets in clear."""
        values = self.complete(row, dict(self._reader.to_representation(row)))
        return {name: values[name] for name in sorted(values.keys() & self.fields, key=self._place)}

    def stands_for(self, row: Model, identity: Values) -> bool:
        if self.is_same:
            return self.is_same(row, identity)
        return all(getattr(row, name) == identity.get(name) for name in self.identity)

    def _place(self, name: str) -> tuple[bool, int]:
        return name not in self.identity, self.fields.index(name)


def leaves(values: Mapping[str, Any], path: Path = ()) -> dict[Path, Any]:
    """Every value that is not an object with members."""
    found: dict[Path, Any] = {}
    for name, value in values.items():
        found |= leaves(value, (*path, name)) if value and isinstance(value, dict) else {(*path, name): value}
    return found


def nested(flat: Mapping[Path, Any]) -> Values:
    """The reverse of `leaves`."""
    values: Values = {}
    for (*parents, name), value in flat.items():
        place = values
        for parent in parents:
            place = place.setdefault(parent, {})
        place[name] = value
    return values


def _write_only(serializer: Serializer, path: Path) -> list[Path]:
    found = []
    for name, field in serializer.fields.items():
        if isinstance(field, Serializer):
            found += _write_only(field, (*path, name))
        elif field.write_only:
            found.append((*path, name))
    return found
