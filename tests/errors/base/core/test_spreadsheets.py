import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from errors.base.core.spreadsheets import csv_chunks, unguarded


@given(st.lists(st.text("=+-@'\t\r\n \",;яa1", max_size=6), min_size=2, max_size=4))
def test_no_cell_starts_a_formula_and_every_cell_reads_back(cells):
    text = "".join(csv_chunks(["name"], [cells]))
    [header, row] = csv.reader(io.StringIO(text, newline=""))

    assert header == ["\ufeffname"]
    assert not any(
        cell.lstrip(" ").startswith(("=", "+", "-", "@")) or cell[:1] in ("\t", "\r") for cell in row
    )
    assert list(map(unguarded, row)) == cells


def test_a_negative_number_stays_a_number():
    assert "".join(csv_chunks(["a", "b"], [[-5, "-5"]])) == "\ufeffa,b\r\n-5,'-5\r\n"
