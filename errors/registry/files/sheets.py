"""Tables with one code to a row, and CSV as one way to hold them."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid, TooLarge
from errors.base.core.spreadsheets import csv_chunks, find_header, unguarded
from errors.registry.content import BLANK_TEXT, TEXT_PARTS, Content, PublishedCode
from errors.registry.files.columns import BASE, FIELDS, LISTS, MAX_COLUMNS, Column, Headings, cell_value
from errors.registry.files.upload import Upload

MAX_ROWS = 100_000


class Row(NamedTuple):
    # As a spreadsheet numbers its rows.
    number: int
    cells: list[str]
    # Set when a workbook has several.
    sheet: str = ""
    # Cells that hold neither text nor a number.
    spoilt: frozenset[int] = frozenset()

    @property
    def place(self) -> str:
        return f"{self.sheet}, " * bool(self.sheet) + _("row %(n)s") % {"n": self.number}


def text_headings(languages: Sequence[str]) -> list[str]:
    return [f"{part}_{language}" for language in languages for part in TEXT_PARTS]


def text_cells(entry: PublishedCode, languages: Sequence[str]) -> list[str]:
    return [entry.texts.get(language, BLANK_TEXT)[part] for language in languages for part in TEXT_PARTS]


def write_csv(content: Content, languages: Sequence[str], base: str) -> str:
    rows = (
        [
            code,
            *text_cells(entry, languages),
            *(" ".join(getattr(entry, name)) if name in LISTS else getattr(entry, name) for name in FIELDS),
            base,
        ]
        for code, entry in content.codes.items()
    )
    return "".join(csv_chunks(["code", *text_headings(languages), *FIELDS, BASE], rows))


def read_csv(text: str, headings: Headings, draft: Content) -> Upload:
    header = find_header(io.StringIO(text, newline=""), headings.score)
    if header is None:
        raise no_header()
    rows = islice(_rows(text, header.separator), header.row, None)
    read_rows(upload := Upload(), chain([Row(header.row, _plain(header.cells))], rows), headings, draft)
    return upload


def no_header() -> Invalid:
    return Invalid(_("No header row was found. It needs a column “code” and another, such as “message_ru”."))


def read_rows(upload: Upload, rows: Iterator[Row], headings: Headings, draft: Content) -> None:
    """The first is the header. An empty cell says nothing, so that an unfinished translation erases none."""
    header = next(rows)
    columns = _columns(upload, header, headings)
    upload.raise_problems()
    width = max(index for index, heading in enumerate(header.cells[:MAX_COLUMNS]) if heading) + 1
    for row in rows:
        if any(row.cells) and row.cells[:width] != header.cells[:width]:
            try:
                _add_row(upload, row, width, columns, draft)
            except Invalid as problem:
                upload.refuse(row.place, problem)


def _rows(text: str, separator: str) -> Iterator[Row]:
    number = 0
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        for number, cells in enumerate(reader, 1):
            if number > MAX_ROWS:
                raise TooLarge(_("The file has more than %(n)s rows.") % {"n": MAX_ROWS})
            yield Row(number, _plain(cells))
    except csv.Error as error:
        cause = _("A quotation mark is not closed properly, or a cell is too long.")
        raise Invalid(f"{Row(number + 1, []).place}: {cause}") from error


def _plain(cells: list[str]) -> list[str]:
    return [unguarded(cell).strip() for cell in cells]


def _columns(upload: Upload, header: Row, headings: Headings) -> dict[int, Column]:
    if any(header.cells[MAX_COLUMNS:]):
        raise TooLarge(_("The file has more than %(n)s columns.") % {"n": MAX_COLUMNS})
    columns: dict[int, Column] = {}
    for index, heading in enumerate(header.cells[:MAX_COLUMNS]):
        column = headings.column(heading)
        if column in columns.values():
            upload.refuse(header.place, _("The column “%(name)s” is given twice.") % {"name": heading})
        elif column:
            columns[index] = column
        elif headings.is_misspelt(heading):
            cause = _("The column “%(name)s” looks misspelt. Use: %(names)s.")
            names = ", ".join([*text_headings([headings.default_language]), *FIELDS])
            upload.refuse(header.place, cause % {"name": heading[:80], "names": names})
        elif heading:
            upload.note(_("“%(name)s” is ignored.") % {"name": heading})
    return columns


def _add_row(upload: Upload, row: Row, width: int, columns: dict[int, Column], draft: Content) -> None:
    if row.spoilt & columns.keys():
        cause = _("The spreadsheet made “%(value)s” of a cell. Format it as text and type it again.")
        raise Invalid(cause % {"value": row.cells[min(row.spoilt & columns.keys())]})
    if any(row.cells[width:]):
        raise Invalid(
            _("It has more cells than the header. Put quotation marks around text that holds the separator.")
        )
    values: dict[str, Any] = {}
    for index, (name, language) in columns.items():
        if index < len(row.cells) and row.cells[index]:
            target = values.setdefault("texts", {}).setdefault(language, {}) if language else values
            target[name] = cell_value(name, row.cells[index], draft.ui_components)
    code, base = values.pop("code", ""), values.pop(BASE, "")
    if not values:
        # A section's heading or a footnote.
        upload.note(_("Row %(n)s sets nothing and is skipped.") % {"n": row.number})
    elif not code:
        raise Invalid(_("The code is missing."))
    else:
        upload.add(row.place, code, values, base)
