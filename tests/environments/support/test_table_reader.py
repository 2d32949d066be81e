import csv

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from epicycle.environments import InputError
from epicycle.environments.support.table_reader import read_sheet


@pytest.fixture
def read(tmp_path):
    def read(text, required=("id", "time"), optional=(), name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_sheet(path, required, optional)

    return read


SAVED = {
    "plain": ("id,time\n007,0.5\n0010,12\n", [2, 3]),
    "tabs": ("id\ttime\r007\t0.5\r0010\t12", [2, 3]),
    "spreadsheet": ("My id time study;\n;\n ID ;Time\n007; 0,5\n;\n\n0010 ;12\n", [4, 7]),
    "R": ('"id" "time"\n"007" 0.5\n"0010" 12\n', [2, 3]),
    "R with row names": ('"id" "time"\n"1" "007" 0.5\n"2" "0010" 12\n', [2, 3]),
    "R's CSV": ('"","id","time"\n"1","007",0.5\n"2","0010",12\n', [2, 3]),
    "aligned": ("  id   time \n 007    0.5\n0010     12  \n", [2, 3]),
    "jsPsych": ('"id","x","time"\r\n"007","{""a"":\n1}","0.5"\r\n"0010","null","12"\r\n', [2, 3]),
    "PsychoPy": ("\ufeffid,time,\n007,0.5,\n0010,12\n", [2, 3]),
    "trailing commas": ("id,time\n007,0.5,\n0010,12,\n", [2, 3]),
    "quoted title": ('"Best" data\nid,time\n007,0.5\n0010,12\n', [3, 4]),
}


@pytest.mark.parametrize(("text", "rows"), SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_cells(read, text, rows):
    sheet = read(text, optional=["absent"])
    assert sheet.cells.columns == ["id", "time"]
    assert sheet.cells["id"].to_list() == ["007", "0010"]
    assert sheet.numbers("time").to_list() == [0.5, 12]
    assert sheet.rows.tolist() == rows


def test_a_workbook_keeps_its_text_and_its_row_numbers(tmp_path):
    path = tmp_path / "data[1].xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        cells = book.add_worksheet("Data")
        rows = {2: ["A title"], 3: ["ID", "time "], 4: ["007", 1.234], 6: [8, 1000000]}
        for number, row in rows.items():
            cells.write_row(number, 1, row)
    sheet = read_sheet(path, ["id", "time"])
    assert sheet.cells["id"].to_list() == ["007", "8"]
    assert sheet.numbers("time").to_list() == [1.234, 1e6]
    assert sheet.rows.tolist() == [5, 7]


def test_two_worksheets_of_data_are_refused(tmp_path):
    path = tmp_path / "data.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name in ("May", "June"):
            book.add_worksheet(name).write_column(0, 0, ["id", "1"])
    with pytest.raises(InputError, match="May, June"):
        read_sheet(path, ["id"])


def test_missing_values_stay_as_text_and_are_no_numbers(read):
    sheet = read("id,time,note\nNA,None,\n,,only a note\n")
    assert sheet.cells.rows() == [("NA", "None"), (None, None)]
    assert sheet.numbers("time").to_list() == [None, None]
    assert sheet.header == ["id", "time", "note"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_excels_encodings_are_read(read, encoding):
    assert read("id,time\nthé,1\n".encode(encoding)).cells.rows() == [("thé", "1")]


def test_a_header_alone_gives_no_rows(read):
    assert read("id,time\n").numbers("time").to_list() == []


def test_a_name_prefers_its_exact_spelling(read):
    assert read("RT,rt\n1,2\n", ["rt"]).cells["rt"].to_list() == ["2"]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("id,time\na,1.234\n", [1.234]),
        ("id;time\na;1,234\nb;0,5\n", [1.234, 0.5]),
        ("id;time\na;1.234\nb;0.125\n", [1.234, 0.125]),
        ("id;time\na;−1,5E3\nb;+,5\n", [-1500, 0.5]),
    ],
)
def test_the_column_settles_the_decimal_mark(read, text, numbers):
    assert read(text).numbers("time").to_list() == numbers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,Time\na,"1,234"\n', r"data.csv, row 2, column 'Time': '1,234' is ambiguous"),
        ("id;time\na;1.234\n", "ambiguous"),
        ("id\ttime\na\t0,5\nb\t1.234\n", "row 3.*ambiguous"),
        ("id,time\n\na,fast\n", "row 3, column 'time': should be a number, not 'fast'"),
        ("id,time\na,1e999\n", "should be a number"),
        ("id,time\na,1\nb\n", "row 3 has 1 cell, but the header has 2"),
        ("id,time\na,0,5\n", "row 2 has 3 cells"),
        ("id,time,note\na,1,\nb,0,5,\n", "row 3 has 4 cells"),
        ("id time\n1 a 1\nb 2\n", "row 3 has 2 cells, but row 2 has 3"),
        ('id,time\na,"1\nb,2\n', "row 2 has a quotation mark"),
        ("id,time,time\na,1,2\n", "columns 2 and 3 are both named 'time'"),
        ("Title\nid;tmie\na;1\n", r"row 2 has no column 'time' \(did you mean 'tmie'\?\)"),
        ("x,y\n1,2\n", "no header with the columns 'id', 'time'"),
        ("\n\n", "is empty"),
    ],
)
def test_faults_name_their_cause_and_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers("time")


def test_what_is_no_table_is_refused(read, tmp_path):
    with pytest.raises(InputError, match="not a workbook"):
        read("id,time\n", name="data.xlsx")
    with pytest.raises(InputError, match="no such file"):
        read_sheet(tmp_path / "absent.csv", ["id"])


CELL = st.text("aé0 ,;\t\"'\n\\", max_size=6)


@given(st.lists(st.tuples(CELL, CELL), max_size=8), st.sampled_from(",;\t"))
def test_whatever_is_written_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("sheet") / "data.txt"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("x", "y"), *rows])
    stripped = {n: tuple(cell.strip() or None for cell in row) for n, row in enumerate(rows, 2)}
    sheet = read_sheet(path, ["x", "y"])
    assert dict(zip(sheet.rows, sheet.cells.rows(), strict=True)) == {
        number: row for number, row in stripped.items() if any(row)
    }
