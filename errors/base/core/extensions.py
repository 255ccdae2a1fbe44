"""Lets a lower package call what higher ones offer, without importing them. See `portal.wiring`."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from django.core.exceptions import ImproperlyConfigured

Part = TypeVar("Part")


class ExtensionPoint(Generic[Part]):
    """Iterates over its parts. One that was never wired raises, and so cannot silently do nothing."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._parts: list[Part] | None = None

    def add(self, *parts: Part) -> None:
        self._parts = [*(self._parts or ()), *parts]

    def __iter__(self) -> Iterator[Part]:
        if self._parts is None:
            raise ImproperlyConfigured(f"Nothing is wired to the {self._name}. See portal/wiring.py.")
        return iter(self._parts)
