"""Every kind of file gives the same trials, or is refused for its true reason."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from building import lights

from epicycle.analysis import export, import_data
from epicycle.analysis.saving import Outputs
from epicycle.environments import InputError

CASES = Path(__file__).parents[2] / "cases"
COLUMNS = {"cues": "cue", "outcome": "out", "judgement": "said"}
MAP = {"task": {"kind": "conditioning"}, "columns": COLUMNS, "scale": [0, 100]}


def answers(run):
    people = run.subjects.select("group", "subject", "participant", "age")
    rows = run.judgements.join(people, ["group", "subject"]).drop("file", "row", "group", "subject")
    return rows.sort("participant", "answer_order")


def test_every_export_gives_the_same_thirty_trials(case):
    expected = answers(case("exports", "trials.parquet"))
    ratings = pl.read_parquet(CASES / "exports/trials.parquet")["rating"] / 100
    assert expected["value"].to_list() == pytest.approx(ratings.to_list())
    assert len(expected) == 30
    for name in ("gorilla.csv", "qualtrics.csv", "jspsych.json", "group_None.csv"):
        assert answers(case("exports", name)).equals(expected)
    assert answers(case("workbook_cells", "percent.xlsx")).equals(expected)


def test_a_group_may_be_called_none(case):
    assert set(case("exports", "group_None.csv").subjects["group"]) == {"exp", "None"}


def test_a_format_that_is_not_read_is_refused_by_name(tmp_path):
    (tmp_path / "data.sav").write_bytes(b"$FL2\x81")
    with pytest.raises(InputError, match=r"data\.sav: is an SPSS file"):
        import_data(tmp_path / "data.sav", tmp_path / "run", map=MAP)


@pytest.mark.parametrize("ending", ["json", "jsonl"])
def test_json_whose_values_differ_in_type_from_row_to_row(tmp_path, ending):
    rows = [
        {"type": "button", "said": 0},
        {"type": "survey", "cue": ["tone", "café"], "out": "US", "said": {"Q0": 55}},
    ]
    data = tmp_path / "data"
    data.mkdir()
    text = json.dumps(rows) if ending == "json" else "\n".join(map(json.dumps, rows))
    (data / f"p1.{ending}").write_text(text)
    columns = COLUMNS | {"judgement": {"column": "said", "key": "Q0"}}
    mapping = MAP | {"columns": columns, "keep": {"type": "survey"}}
    run = import_data(data, tmp_path / "run", map=mapping)
    assert run.judgements.select("question", "value").rows() == [("(café)(tone)", 0.55)]


@pytest.mark.parametrize(
    ("encoding", "groups"), [("shift_jis", {"実験群", "統制群"}), ("cp1251", {"опыт", "контроль"})]
)
def test_the_maps_encoding_gives_the_right_names(case, encoding, groups):
    assert set(case("encodings", f"{encoding}.csv", encoding=encoding).subjects["group"]) == groups


def test_text_is_never_read_by_a_guess(case):
    for encoding in ({}, {"encoding": "utf-8"}):
        with pytest.raises(InputError, match=r"shift_jis\.csv: is not text in the encoding utf-8"):
            case("encodings", "shift_jis.csv", **encoding)
    with pytest.raises(InputError, match="is not text in the encoding ascii"):
        case("encodings", "cp1251.csv", encoding="ascii")
    with pytest.raises(InputError, match="encoding: 'russian' is not an encoding"):
        case("encodings", "cp1251.csv", encoding="russian")
    assert "in the encoding cp1252" in case("encodings", "cp1251.csv").manifest["imported"][1]


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_not_blamed_on_its_encoding(tmp_path, content):
    (tmp_path / "data.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"data\.csv: .*empty"):
        import_data(tmp_path / "data.csv", tmp_path / "run", map=MAP)


def test_a_number_in_two_columns_of_cues_is_one_cue_only_if_the_map_says_so(case):
    def shown(prefix):
        cues = {"names": ["cue", {"column": "context", "prefix": prefix}]}
        columns = {"participant": "id", "cues": cues, "outcome": "out", "judgement": "y"}
        return case("shared_codes", columns=columns).events["cues"].to_list()[:2]

    with pytest.raises(InputError, match="column 'context': is 1 here the same cue as 1 in"):
        case("shared_codes")
    assert shown("room") == ["1 room2", "2 room1"]
    assert shown("") == ["1 2", "1 2"]


def test_labels_whose_capitals_have_a_meaning_stay_apart(tmp_path):
    frame = pl.DataFrame({"g": ["AB", "Ab", "aB", "ab"], "id": [1, 2, 3, 4]})
    frame = frame.with_columns(cue=pl.lit("A"), out=pl.lit("US"), said=50)
    columns = COLUMNS | {"participant": "id", "group": "g"}
    mapping = MAP | {"columns": columns, "codes": {"group": {"AB": "both"}}}
    run = import_data(frame, tmp_path / "run", map=mapping)
    assert set(run.subjects["group"]) == {"both", "Ab", "aB", "ab"}


def test_a_problem_may_not_have_the_name_of_a_repeat(tmp_path):
    frame = pl.DataFrame({"p": ["x", "x#2", "x"], "n": [1, 2, 3]})
    frame = frame.with_columns(cue=pl.lit("A"), out=pl.lit("US"), said=50)
    mapping = MAP | {"columns": COLUMNS | {"problem": "p", "order": "n"}}
    with pytest.raises(InputError, match="the problem 'x#2' has the name"):
        import_data(frame, tmp_path / "run", map=mapping)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("error.xlsx", "row 3, column 'rating': has the spreadsheet's error #DIV/0!"),
        ("formula_uncached.xlsx", "row 2, column 'rating': is a formula with no value"),
    ],
)
def test_a_broken_cell_is_no_skipped_answer(case, name, message):
    with pytest.raises(InputError, match=message):
        case("workbook_cells", name)


def test_special_cells_are_found_wherever_the_table_stands(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        book.add_worksheet("Notes").write("B2", 0.5, book.add_format({"num_format": "0%"}))
        sheet = book.add_worksheet("Data")
        sheet.write_row("AB3", ["cue", "out", "said", "kept"])
        for row in range(4, 8):
            sheet.write_row(f"AB{row}", ["A", "US", None, row < 7])
        sheet.write("AD4", 0.925, book.add_format({"num_format": "0.0%"}))
        sheet.write("AD5", 40, book.add_format({"num_format": '0"%"'}))
        sheet.write_formula("AD6", "=5*6", value=30)
        sheet.write_formula("AD7", "=1/0", value="#DIV/0!")
    run = import_data(tmp_path / "data.xlsx", tmp_path / "run", map=MAP | {"keep": {"kept": True}})
    assert run.judgements["value"].to_list() == [0.925, 0.4, 0.3]
    with pytest.raises(InputError, match="row 7, column 'said': has the spreadsheet's error"):
        import_data(tmp_path / "data.xlsx", tmp_path / "other", map=MAP)


@pytest.mark.parametrize("scale", [[0, 100], [0, 1], [1, 7], 100, None])
def test_a_percentage_is_that_share_of_the_scale(tmp_path, scale):
    frame = pl.DataFrame({"cue": "A", "out": "US", "said": ["92%", "7,5 %"]})
    run = import_data(frame, tmp_path / "run", map=MAP | {"scale": scale})
    assert run.judgements["value"].to_list() == pytest.approx([0.92, 0.075])


def test_percentages_that_have_lost_their_sign_are_refused(tmp_path):
    frame = pl.DataFrame({"cue": "A", "out": "US", "said": [0.92, 0.15]})
    with pytest.raises(InputError, match="no rating is above 1"):
        import_data(frame, tmp_path / "run", map=MAP)


def test_exported_text_says_that_it_is_unicode(case):
    events = export(case("windows"))[2].read_bytes()
    assert events.startswith(b"\xef\xbb\xbfgroup,")
    assert "café".encode() in events


@pytest.fixture(scope="module")
def small_run(simulate):
    return simulate(lights(2, {"trials": 3}, model="guess"))


@pytest.mark.parametrize("table", ["subjects", "problems", "events", "judgements"])
@pytest.mark.parametrize("kept", [1, -1], ids=["only the header", "all but the last row"])
def test_an_exported_table_that_has_lost_rows_is_refused(small_run, tmp_path, table, kept):
    export(small_run, tmp_path / "csv")
    file = tmp_path / "csv" / f"{table}.csv"
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:kept]))
    with pytest.raises(InputError, match=rf"{table}\.csv has \d+ rows?, but was exported with"):
        import_data(tmp_path / "csv", tmp_path / "run")


def test_an_exported_trial_that_was_retyped_is_not_lost(small_run, tmp_path):
    events = export(small_run, tmp_path / "csv")[2]
    events.write_bytes(events.read_bytes().replace(b",outcome,", b",Outcome,", 1))
    with pytest.raises(InputError, match="has 5 outcomes, but was exported with 6"):
        import_data(tmp_path / "csv", tmp_path / "run")


def test_an_exported_table_that_was_sorted_is_refused(small_run, tmp_path):
    events = export(small_run, tmp_path / "csv")[2]
    pl.read_csv(events).reverse().write_csv(events)
    with pytest.raises(InputError, match=r"events\.csv, row 3, .* out of its order"):
        import_data(tmp_path / "csv", tmp_path / "run")


KILLED_EXPORT = """
import os, sys
from epicycle.analysis import export, saving
saving.Outputs._commit = lambda self: os._exit(9)
export(*sys.argv[1:])
"""


def test_an_export_clears_the_drafts_of_one_that_was_killed_but_not_of_one_at_work(
    small_run, tmp_path
):
    def drafts():
        return set(tmp_path.glob(".*.draft*"))

    killed = subprocess.run([sys.executable, "-c", KILLED_EXPORT, small_run.folder, tmp_path])
    abandoned = drafts()
    assert (killed.returncode, len(abandoned) > 4) == (9, True)
    with Outputs(small_run, tmp_path) as outputs:
        outputs.draft("notes.txt", "someone").write_text("half done")
        export(small_run, tmp_path)
        assert drafts().isdisjoint(abandoned)
    assert (drafts(), (tmp_path / "notes.txt").read_text()) == (set(), "half done")
