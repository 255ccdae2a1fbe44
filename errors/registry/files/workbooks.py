"""The translators' workbook. openpyxl is slow to import, so it is loaded only where a workbook is used."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from zipfile import ZipFile

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid, Problem, TooLarge
from errors.base.core.spreadsheets import HEADER_WITHIN_LINES
from errors.registry.content import Content
from errors.registry.files.columns import BASE, MAX_COLUMNS, Headings
from errors.registry.files.sheets import Row, no_header, read_rows, text_cells, text_headings
from errors.registry.files.upload import Upload

CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_MB = 40
MAX_SHEETS = 20
MAX_ROWS = 10_000
# Of the format. LibreOffice often writes an empty row there.
LAST_ROW = 2**20
WIDTHS = {"code": 14, "title": 32, "message": 64}
# XML cannot hold control characters, so the format spells them _x000B_, and a literal "_x" _x005F_x.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")


def write_workbook(content: Content, languages: Sequence[str], base: str) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Texts", "B2"
    headings = ["code", *text_headings(languages), BASE]
    rows = ([code, *text_cells(entry, languages), base] for code, entry in content.codes.items())
    wrapped = Alignment(wrap_text=True, vertical="top")
    for number, row in enumerate([headings, *rows], 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, _TO_ESCAPE.sub(lambda each: f"_x{ord(each[0]):04X}_", text))
            # Text stays text: neither what we write nor what is typed there becomes a formula or a date.
            cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
    for column, heading in enumerate(headings, 1):
        sheet.cell(1, column).font = Font(bold=True)
        dimensions = sheet.column_dimensions[get_column_letter(column)]
        dimensions.width, dimensions.hidden = WIDTHS.get(heading.partition("_")[0], 28), heading == BASE
    book.save(written := io.BytesIO())
    return written.getvalue()


def read_workbook(data: bytes, headings: Headings, draft: Content) -> Upload:
    """Reads every visible sheet that has a header row."""
    upload, sheets, found = Upload(), _sheets(data), False
    for name, rows in sheets.items():
        starts = (index for index, row in enumerate(rows[:HEADER_WITHIN_LINES]) if headings.score(row.cells))
        if (start := next(starts, None)) is not None:
            found = True
            # A remark beside the table is in no column, and unlike in CSV it has shifted no cell.
            width = max(index for index, cell in enumerate(rows[start].cells) if cell) + 1
            read_rows(
                upload, (row._replace(cells=row.cells[:width]) for row in rows[start:]), headings, draft
            )
        elif rows:
            upload.note(_("“%(name)s” is ignored.") % {"name": name})
    if not found:
        raise no_header()
    return upload


def _sheets(data: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        if sum(each.file_size for each in ZipFile(io.BytesIO(data)).infolist()) > MAX_UNPACKED_MB * 2**20:
            raise TooLarge(_("Unpacked, the workbook is larger than %(n)s MB.") % {"n": MAX_UNPACKED_MB})
        # It warns of styles and extensions that it drops, and we read only values.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if len(visible) > MAX_SHEETS:
                raise TooLarge(_("The workbook has more than %(n)s sheets.") % {"n": MAX_SHEETS})
            return {sheet.title: list(_rows(sheet, named=len(visible) > 1)) for sheet in visible}
    except Problem:
        raise
    except Exception as error:
        # A broken file surfaces as any error of the ZIP and XML readers underneath.
        raise Invalid(_("The file cannot be read as a workbook. Save it as .xlsx.")) from error


def _rows(sheet: Any, *, named: bool) -> Iterator[Row]:
    """Those that hold something."""
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    previous, count = None, 0
    for number, cells in enumerate(islice(sheet.iter_rows(max_col=MAX_COLUMNS + 1), LAST_ROW), 1):
        # Rows that the file leaves out come as one object, over and over.
        if cells is previous:
            continue
        previous, count = cells, count + 1
        if count > MAX_ROWS:
            raise TooLarge(_("The file has more than %(n)s rows.") % {"n": MAX_ROWS})
        if all(cell.value is None for cell in cells):
            continue
        # A date, or an error such as #NAME?, is what a spreadsheet made of someone's text.
        spoilt = frozenset(index for index, cell in enumerate(cells) if cell.data_type in ("d", "e"))
        yield Row(number, [_text(cell.value) for cell in cells], sheet.title if named else "", spoilt)


def _text(value: object) -> str:
    return "" if value is None else _ESCAPED.sub(lambda each: chr(int(each[1], 16)), str(value)).strip()
