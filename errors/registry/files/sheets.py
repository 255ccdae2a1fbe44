"""Reads and writes CSV, one code to a row."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid, TooLarge
from errors.base.core.spreadsheets import csv_chunks, find_header, unguarded
from errors.registry.content import BLANK_TEXT, TEXT_PARTS, Content
from errors.registry.files.columns import FIELDS, LISTS, Column, cell_value, column_named, resembles_a_column
from errors.registry.files.upload import Upload

MAX_COLUMNS = 200
MAX_ROWS = 100_000


def write_csv(content: Content, languages: Sequence[str]) -> str:
    written = sorted({language for entry in content.codes.values() for language in entry.texts})
    texts = [(language, part) for language in dict.fromkeys([*languages, *written]) for part in TEXT_PARTS]
    rows = (
        [
            code,
            *(entry.texts.get(language, BLANK_TEXT)[part] for language, part in texts),
            *(" ".join(getattr(entry, name)) if name in LISTS else getattr(entry, name) for name in FIELDS),
        ]
        for code, entry in content.codes.items()
    )
    return "".join(csv_chunks(["code", *(f"{part}_{language}" for language, part in texts), *FIELDS], rows))


def read_csv(text: str, language: str, draft: Content) -> Upload:
    """An empty cell says nothing, so that an unfinished translation erases none."""
    upload = Upload()
    header = find_header(io.StringIO(text, newline=""), lambda cells: _known_columns(cells, language))
    if header is None:
        raise Invalid(
            _("No header row was found. It needs a column “code” and another, such as “message_ru”.")
        )
    headings = _plain(header.cells)
    columns = _columns(upload, _place(header.row), headings, language)
    upload.raise_problems()
    for number, cells in islice(_rows(text, header.separator), header.row, None):
        if any(cells) and cells != headings:
            try:
                _add_row(upload, number, cells, headings, columns, draft)
            except Invalid as problem:
                upload.refuse(_place(number), problem)
    return upload


def _place(row: int) -> str:
    return _("row %(n)s") % {"n": row}


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Numbered as a spreadsheet numbers them."""
    number = 0
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        for number, cells in enumerate(reader, 1):
            if number > MAX_ROWS:
                raise TooLarge(_("The file has more than %(n)s rows.") % {"n": MAX_ROWS})
            yield number, _plain(cells)
    except csv.Error as error:
        cause = _("A quotation mark is not closed properly, or a cell is too long.")
        raise Invalid(f"{_place(number + 1)}: {cause}") from error


def _plain(cells: list[str]) -> list[str]:
    return [unguarded(cell).strip() for cell in cells]


def _known_columns(cells: list[str], language: str) -> int:
    """How many besides the code's, without which a row is no header."""
    known = {column_named(cell, language) for cell in cells[:MAX_COLUMNS]} - {None}
    return len(known) - 1 if Column("code") in known else 0


def _columns(upload: Upload, place: str, headings: list[str], language: str) -> dict[int, Column]:
    if any(headings[MAX_COLUMNS:]):
        raise TooLarge(_("The file has more than %(n)s columns.") % {"n": MAX_COLUMNS})
    columns: dict[int, Column] = {}
    for index, heading in enumerate(headings[:MAX_COLUMNS]):
        column = column_named(heading, language)
        if column in columns.values():
            upload.refuse(place, _("The column “%(name)s” is given twice.") % {"name": heading})
        elif column:
            columns[index] = column
        elif resembles_a_column(heading):
            cause = _("The column “%(name)s” looks misspelt. Use: %(names)s.")
            names = ", ".join([f"title_{language}", f"message_{language}", *FIELDS])
            upload.refuse(place, cause % {"name": heading[:80], "names": names})
        elif heading:
            upload.note(_("“%(name)s” is ignored.") % {"name": heading})
    return columns


def _add_row(
    upload: Upload,
    number: int,
    cells: list[str],
    headings: list[str],
    columns: dict[int, Column],
    draft: Content,
) -> None:
    last_heading = max(index for index, heading in enumerate(headings[:MAX_COLUMNS]) if heading)
    if any(cells[last_heading + 1 :]):
        raise Invalid(
            _("It has more cells than the header. Put quotation marks around text that holds the separator.")
        )
    values: dict[str, Any] = {}
    for index, (name, language) in columns.items():
        if index < len(cells) and cells[index]:
            target = values.setdefault("texts", {}).setdefault(language, {}) if language else values
            target[name] = cell_value(name, cells[index], draft.ui_components)
    code = values.pop("code", "")
    if not values:
        # A section's heading or a footnote.
        upload.note(_("Row %(n)s sets nothing and is skipped.") % {"n": number})
    elif not code:
        raise Invalid(_("The code is missing."))
    else:
        upload.add(_place(number), code, values)
