"""Semantic versions."""

import re
from typing import NamedTuple

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid

# Of a number that someone chooses. The steps that Errata proposes go on past it.
MAX_NUMBER = 2**31 - 1
_STRICT = re.compile(r"(0|[1-9][0-9]{0,9})\.(0|[1-9][0-9]{0,9})\.(0|[1-9][0-9]{0,9})")
_LOOSE = re.compile(r"v?([0-9]{1,10})(?:\.([0-9]{1,9}))?(?:\.([0-9]{1,9}))?(?:[-+][\w.+-]{1,40})?", re.I)


class Version(NamedTuple):
    major: int = 0
    minor: int = 0
    patch: int = 0

    @classmethod
    def parse(cls, text: str, *, loosely: bool = False) -> "Version":
        """A hand-made directory may say `v2.4` or `17`, which `loosely` accepts."""
        parts = (_LOOSE if loosely else _STRICT).fullmatch(text.strip())
        if not parts:
            raise Invalid(_("A version is three numbers, such as 1.4.0."))
        version = cls(*map(int, parts.groups("0")))
        if max(version) > MAX_NUMBER:
            raise Invalid(_("A number in a version is at most %(n)s.") % {"n": MAX_NUMBER})
        return version

    @classmethod
    def load(cls, stored: str | None) -> "Version":
        return cls(*map(int, stored.split("."))) if stored else cls()

    def bumped(self, part: str) -> "Version":
        if part == "major" or self == Version():
            return Version(self.major + 1)
        return Version(self.major, self.minor + 1) if part == "minor" else self._replace(patch=self.patch + 1)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"
