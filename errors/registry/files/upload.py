"""What a file says, whatever its format, and what is wrong with it."""

from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError
from rest_framework.serializers import Serializer

from errors.base.core.problems import Invalid, TooLarge, Unusable
from errors.base.core.text import clean
from errors.base.web.responses import as_problem
from errors.registry.codes import valid_code
from errors.registry.content import MAX_CODES
from errors.registry.validation import ErrorCodeSerializer

MAX_PROBLEMS = 100


@dataclass(frozen=True)
class Source:
    data: bytes
    # The draft becomes exactly the file, whatever its base. Otherwise the file changes only what it names.
    replace: bool = False
    # Of texts that name none; by default the application's first.
    lang: str = ""
    encoding: str = "utf-8"
    # Where no base says what the file's author saw, whether undoing work is a conflict.
    # None: it is, except with `replace` and for the importer's own imports and rollbacks.
    ask: bool | None = None


@dataclass
class Upload:
    # Each code's validated fields, as far as the file gives them.
    codes: dict[str, dict[str, Any]] = field(default_factory=dict)
    # None for a format that cannot hold them.
    settings: dict[str, Any] | None = None
    # By code or SETTINGS: the name of the export that it comes from.
    bases: dict[str, str] = field(default_factory=dict)
    # Set by a directory response.
    is_directory: bool = False
    version: str = ""
    notes: list[str] = field(default_factory=list)
    problems: list[dict[str, str]] = field(default_factory=list)
    _places: dict[str, str] = field(default_factory=dict)
    _serializer: Serializer = field(default_factory=ErrorCodeSerializer)

    def add(self, place: str, spelled: str, values: Any, base: str = "") -> None:
        if len(self.codes) >= MAX_CODES:
            raise TooLarge(_("A registry holds at most %(n)s codes.") % {"n": MAX_CODES})
        try:
            code = valid_code(spelled)
            if code in self._places:
                raise Invalid(
                    _("%(code)s is given twice. See %(place)s.") % {"code": code, "place": self._places[code]}
                )
            self._places[code] = place
            if base:
                self.bases[code] = clean(base.lower(), 40)
            self.codes[code] = self._serializer.run_validation(values)
        except (Invalid, ValidationError) as error:
            self.refuse(place, as_problem(error))

    def refuse(self, place: str, cause: object) -> None:
        self.problems.append({"place": clean(place, 80), "reason": clean(str(cause), 500)})
        if len(self.problems) >= MAX_PROBLEMS:
            self.raise_problems()

    def note(self, text: str) -> None:
        if len(self.notes) < MAX_PROBLEMS and (text := clean(text, 300)) not in self.notes:
            self.notes.append(text)

    def raise_problems(self) -> None:
        if self.problems:
            lines = (f"{problem['place']}: {problem['reason']}" for problem in self.problems)
            raise Unusable("\n".join([_("Nothing was imported."), *lines]), errors=self.problems)
