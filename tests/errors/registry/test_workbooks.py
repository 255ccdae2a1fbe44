import datetime
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from errors.base.access.actors import system_actor
from errors.base.core.problems import Problem
from errors.registry.drafts import save_code
from errors.registry.files.exporting import export
from errors.registry.files.importing import preview_import
from errors.registry.files.upload import Source


@pytest.fixture
def book(actor, api):
    save_code(actor, "702", {"texts": {"ru": {"message": "=500 ₽\n🙂"}}})
    return load_workbook(io.BytesIO(api("viewer").get("/api/v1/registry/export?as=xlsx").content))


def row_of(sheet, code):
    return next(row for row in sheet.iter_rows() if row[0].value == code)


def imported(actor, book):
    book.save(file := io.BytesIO())
    changes = preview_import(actor, Source(file.getvalue())).changes
    return {(change.subject, each.field): each.after for change in changes for each in change.fields}


def test_the_workbook_holds_only_texts_and_none_is_a_formula(book):
    sheet = book.active

    shown = [cell.value for cell in sheet[1] if not sheet.column_dimensions[cell.column_letter].hidden]
    assert shown == ["code", "title_ru", "message_ru", "title_en", "message_en"]
    assert (row_of(sheet, "ERR-702")[2].value, row_of(sheet, "ERR-702")[2].data_type) == ("=500 ₽\n🙂", "s")


def test_a_translator_who_works_around_the_table_changes_one_cell(actor, book):
    sheet = book.active
    row_of(sheet, "ERR-702")[4].value = "Up to 500 ₽"
    sheet.cell(3, 12, "ask Olga")
    sheet.cell(1, 7, "Comment on title")
    sheet.cell(2, 7, datetime.date(2027, 1, 4))
    sheet.insert_rows(1, 2)
    sheet["A1"] = "January's texts"
    book.create_sheet("Glossary", 0).append(["fridge", "холодильник"])
    save_code(actor, "702", {"texts": {"ru": {"message": "Срочно"}}})

    assert imported(actor, book) == {("ERR-702", "texts.en.message"): "Up to 500 ₽"}


@pytest.mark.parametrize("value", [datetime.date(2027, 2, 1), "#NAME?"])
def test_a_text_that_the_spreadsheet_turned_into_something_else_is_refused(actor, book, value):
    cell = row_of(book.active, "ERR-702")[4]
    cell.style, cell.value = "Normal", value

    with pytest.raises(Problem, match=rf"row {cell.row}: .* Format it as text"):
        imported(actor, book)


def test_any_text_comes_back_unchanged(other_application):
    actor = system_actor(other_application)

    @settings(max_examples=15)
    @given(st.lists(st.sampled_from([*"='\n\x0b\ufffe<& я1", "_x000B_", "_x005F_", "#N/A"]), max_size=8))
    def check(pieces):
        save_code(actor, "702", {"texts": {"ru": {"title": "".join(pieces), "message": "a"}}}, replace=True)
        assert preview_import(actor, Source(export(actor, "xlsx").body)).proposals == []

    check()


@pytest.mark.parametrize(("size", "cause"), [(10, "cannot be read as a workbook"), (41 * 2**20, "Unpacked")])
def test_another_archive_gets_its_cause(actor, size, cause):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("content.xml", bytes(size))

    with pytest.raises(Problem, match=cause):
        preview_import(actor, Source(file.getvalue()))
