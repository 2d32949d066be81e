import json
from pathlib import Path

import polars as pl
import pytest
from building import YOKED, lights
from polars.testing import assert_frame_equal

from epicycle.analysis import compare, export, import_data, report, trace
from epicycle.analysis.report.views import view_of
from epicycle.environments import InputError
from epicycle.scenarios.storage.schema import TABLES

ROWS = """\
id,role,leader,puzzle,trial,move,outcome,report
007,autonomous,,chain,1,+...,1110,A>B
007,autonomous,,chain,2,..+.,0010,
007,autonomous,,chain,3,+-..,1000,A>B B>C
7,follower,007,chain,1,+...,1000,none
7,follower,007,chain,2,..+.,0010,none
7,follower,007,chain,3,+-..,1000,C>A
"""
NAMES = "participant role leader problem trial intervention outcome judgement"
MAP = {
    "task": {"kind": "lights", "reliability": 0.8, "pushes": 1, "structures": {"chain": "A>B B>C"}},
    "columns": dict(zip(NAMES.split(), ROWS.splitlines()[0].split(","), strict=True)),
}


@pytest.fixture
def read(tmp_path):
    def importing(text, mapping=MAP, name="data.csv", **changes):
        (tmp_path / name).write_bytes(text.encode())
        return import_data(tmp_path / name, tmp_path / "run", map=mapping | changes, replace=True)

    return importing


def test_a_real_yoked_pair(read):
    run = read(ROWS)
    people = run.subjects.select("subject", "role", "participant", "model").rows()
    assert people == [(1, "autonomous", "007", "human"), (1, "follower", "7", "human")]
    first = run.events.filter(role="autonomous").select("trial", "push", "cover", "lit").rows()
    assert first == [(1, "A", "", "A B C"), (2, "C", "", "C"), (3, "A", "B", "A")]
    assert set(run.judgements.filter(role="autonomous")["trial"]) == {1, 3}
    assert compare(run).select("accuracy", "difference").rows() == [(1, None), (0.75, 0.25)]
    assert len(trace(run)) == 6
    assert "6 rows of 2 participants, 5 of them with a judgement" in report(run).read_text("utf-8")


def test_whoever_skips_the_last_answer_stands_by_the_one_before(read):
    assert compare(read(ROWS.replace("A>B B>C", "")))["accuracy"][0] == pytest.approx(11 / 12)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "My study\n\n" + text.replace(",", ";").replace("\n7", "\n\n7", 1),
        lambda text: text.replace(",", "\t").replace("id", " ID ").replace("follower", "Follower"),
        lambda text: text.replace("A>B B>C", "a -> b; b -> c").replace("0010,\n", "0010,NA\n"),
        lambda text: text.replace("chain,2", "CHAIN,2"),
        lambda text: "\n".join(text.splitlines()[i] for i in (0, 3, 1, 5, 2, 4, 6)),
    ],
)
def test_a_messy_file_reads_as_the_clean_one(read, change):
    def tables(run):
        return [run.scan(table).select(pl.exclude("row")).collect() for table in TABLES]

    for clean, messy in zip(tables(read(ROWS)), tables(read(change(ROWS))), strict=True):
        assert_frame_equal(messy, clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("move,", "moves,", "no column 'move' .did you mean 'moves'"),
        (
            "chain,2,..+.,0010,\n",
            "chain,1,..+.,0010,\n",
            "row 3, column 'trial': .* in row 2 of data.csv too",
        ),
        ("1110", "1010", "row 2, column 'outcome': the true graph cannot produce"),
        ("1110", "0110", "row 2, column 'outcome': a pushed light must be on"),
        ("0010,\n", "10,\n", "row 3, column 'outcome': .*leading zeros"),
        ("+...,1110", "++..,1110", "row 2, column 'move': is not a move"),
        ("+...,1110", "x...,1110", "row 2, column 'move': should be one of"),
        ("C>A", "C>Z", "row 7, column 'report': unknown light 'Z'"),
        ("follower,007,chain,1", "boss,007,chain,1", "row 5, column 'role': unknown role 'boss'"),
        ("follower,007", "follower,008", "row 5, column 'leader': is no autonomous participant"),
        ("chain,3", "fork,3", "row 4, column 'puzzle': unknown problem 'fork'"),
        ("chain,3", "chain,3.5", "row 4, column 'trial': should be a whole number"),
        ("007,autonomous,,chain,2", ",autonomous,,chain,2", "row 3, column 'id': has no value"),
    ],
)
def test_a_fault_is_told_with_its_file_row_and_column(read, tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(ROWS.replace(old, new))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"colums": {}}, "did you mean 'columns'"),
        ({"columns": MAP["columns"] | {"judgment": "report"}}, "did you mean 'judgement'"),
        ({"task": MAP["task"] | {"reliabilty": 1}}, "task.reliabilty"),
        ({"task": {"kind": "lights"}}, "should give the true graphs"),
        (
            {"keep": {"role": "nobody"}},
            "no rows are left to import .nothing that matches 'nobody' in keep.role",
        ),
    ],
)
def test_a_fault_in_the_map_is_named(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(ROWS, **changes)


def test_a_problem_met_twice_needs_its_order(read):
    rows = "p,n,push,lit\nchain,1,A,A B\nfork,2,A,A\nchain,3,B,B\n"
    task = {"kind": "lights", "structures": {"chain": "A>B", "fork": "A>B A>C"}}
    mapping = {"task": task, "columns": {"problem": "p", "push": "push", "lit": "lit"}}
    with pytest.raises(InputError, match=r"row 4, column 'p': .*comes back after another"):
        read(rows, mapping)
    problems = read(rows, mapping, columns=mapping["columns"] | {"order": "n"}).problems
    assert problems.select("problem", "order").rows() == [("chain", 1), ("fork", 2), ("chain#2", 3)]


def test_pairs_are_compared_on_the_problems_that_both_answered(read, simulate):
    task = MAP["task"] | {"structures": {"chain": "A>B B>C", "hard": "A>B A>C A>D B>C B>D C>D"}}
    rows = ROWS.replace("C>A", "A>B B>C").replace("2,..+.,0010,none", "2,...+,0001,none")
    run = read(rows + "7,follower,007,hard,1,+...,1000,none\n", task=task)
    assert compare(run).select("accuracy", "pairs", "difference", "mechanism").row(1) == (
        0.75,
        1,
        0,
        None,
    )
    assert "was not the leader's (row 6 of data.csv)" in run.manifest["imported"][1]


def test_followed_people_keep_their_scores(read, simulate):
    people = read(ROWS.replace("A>B B>C", ""))
    later = simulate({"groups": {"g": {"model": "bayes", "follows": {"run": people.folder}}}})
    assert compare(later)["accuracy"][0] == compare(people)["accuracy"][0]


def test_cues_phases_and_scales_as_experiments_write_them(read, tmp_path):
    rows = "id,ph,n,cues,us,said\nx,a,1,['red light'],US,1\nx,a,0,['img/a.png'],none,4\n"
    rows += "x,b,0,['Red light'],probe,7\n"
    columns = {
        "participant": "id",
        "phase": "ph",
        "cues": "cues",
        "outcome": "us",
        "judgement": "said",
    }
    mapping = {
        "task": {"kind": "conditioning"},
        "columns": columns | {"trial": "n"},
        "scale": [1, 7],
        "phases": ["a", "b"],
    }
    said = read(rows, mapping).judgements.select("problem", "trial", "question", "response").rows()
    assert said == [
        ("main", 0, "(img/a.png)", 0.5),
        ("main", 1, "(red light)", 0),
        ("main", 2, "(red light)", 1),
    ]
    with pytest.raises(InputError, match="row 4, column 'said': should be a number from 1 to 7"):
        read(rows.replace(",7", ",8"), mapping)
    with pytest.raises(InputError, match="beyond the map's scale of 1"):
        read(rows, mapping, scale=1)
    (tmp_path / "copy.csv").write_text(rows)
    with pytest.raises(InputError, match=r"copy\.csv, row 2: .*in another file"):
        import_data(
            [tmp_path / "data.csv", tmp_path / "copy.csv"],
            tmp_path / "x",
            map=mapping | {"columns": columns},
        )


def test_jspsych_files_one_a_participant(tmp_path):
    header = '"trial_type","stimulus","cues","shock","response","time_elapsed"'
    screens = [
        '"instructions","<p class=""big"">Hi,\nthere</p>","","","null","900"',
        '"predict","<b>A</b>","[""A""]","yes","{""Q0"":""40""}","2000"',
        '"predict","<b>AB</b>","[""A"",""B""]","no","null","4500"',
        '"predict","<b>B</b>","[""B""]","test","{""Q0"":75}","6000"',
    ]
    (tmp_path / "data").mkdir()
    (tmp_path / "data/p01.csv").write_bytes("\r\n".join([header, *screens]).encode())
    wider = [f'"browser",{header}', *(f'"x",{row}' for row in screens[:3])]
    (tmp_path / "data/p02.csv").write_bytes("\r\n".join(wider).encode())
    rating = {"column": "response", "key": "Q0"}
    mapping = {
        "task": {"kind": "conditioning"},
        "columns": {
            "cues": "cues",
            "outcome": "shock",
            "judgement": rating,
            "time": "time_elapsed",
        },
        "codes": {"outcome": {"yes": "US", "no": "none", "test": "probe"}},
        "keep": {"trial_type": ["predict"]},
        "time_unit": "ms",
        "scale": 100,
    }
    run = import_data(tmp_path / "data", tmp_path / "run", map=mapping)
    assert run.subjects["participant"].to_list() == ["p01", "p02"]
    assert run.manifest["imported"][1:] == [
        "2 left out because trial_type is not ['predict']",
        "the cues A, B",
    ]
    trials = run.events.filter(subject=1).select("time", "cues", "outcome", "reward").rows()
    assert trials == [(0, "A", "US", 1), (2.5, "A B", "", 0)]
    said = run.judgements.filter(subject=1).select("trial", "question", "response").rows()
    assert said == [(0, "A", 0.4), (2, "B", 0.75)]
    assert report(run).exists()


def test_a_psychopy_file_of_the_aliens(read):
    rows = (
        "\ufeffparticipant;block;truth;words;zapped;key.keys;\n"
        "007;1;cause;['cat', 'cat', 'cat'];None;left;\n"
        "007;1;cause;['zz', 'dog', 'dog'];A;None;\n"
        "007;2;cause;['zz', 'owl', 'zz'];c;right;\n"
    )
    columns = {"participant": "participant", "order": "block", "problem": "truth", "words": "words"}
    mapping = {
        "task": {
            "kind": "aliens",
            "zaps": 1,
            "structures": {"cause": "C>A C>B", "effect": "A>C B>C"},
        },
        "columns": columns | {"zap": "zapped", "judgement": "key.keys"},
        "codes": {"judgement": {"left": "cause", "right": "effect"}},
    }
    run = read(rows, mapping)
    assert run.events.select("problem", "zap", "words").rows() == [
        ("cause", "", "cat cat cat"),
        ("cause", "A", "ZAP dog dog"),
        ("cause#2", "C", "ZAP owl ZAP"),
    ]
    assert run.judgements.filter("response")["correct"].to_list() == [True, False]
    with pytest.raises(InputError, match="row 3, column 'words': the true structure cannot"):
        read(rows.replace("'zz', 'dog', 'dog'", "'zz', 'dog', 'zz'"), mapping)
    with pytest.raises(InputError, match=r"row 4, column 'key\.keys': unknown structure 'up'"):
        read(rows.replace("right", "up"), mapping)


def test_contingency_from_a_spreadsheet_and_from_cases(read, tmp_path):
    cells = {
        "id": ["007", "007"],
        "t": ["x", "y"],
        "a": [6, 2],
        "b": [2, 6],
        "c": [2, 8],
        "d": [6, 0],
    }
    asked = {"way": ["Generative", "preventive"], "rating": [55.5, 80]}
    pl.DataFrame(cells | asked).write_excel(tmp_path / "d.xlsx", position="A3")
    columns = {"participant": "id", "problem": "t", "direction": "way", "strength": "rating"}
    mapping = {"task": {"kind": "contingency"}, "columns": columns | {c: c for c in "abcd"}}
    with pytest.raises(InputError, match="row 4, column 'rating': is beyond the map's scale of 1"):
        import_data(tmp_path / "d.xlsx", tmp_path / "x", map=mapping)
    run = import_data(tmp_path / "d.xlsx", tmp_path / "x", map=mapping | {"scale": 100})
    assert run.judgements["response"].to_list() == [0.555, 0.8]
    assert run.problems.select("direction", "a", "d").rows()[1] == ("preventive", 2, 0)
    assert run.subjects["participant"].to_list() == ["007"]

    columns = {"present": "drug", "effect": "ache", "strength": "rating"}
    run = read("drug;ache;rating\n1;1;\n1;0;\n0;0;\n1;1;0,5\n", mapping, columns=columns)
    assert run.problems.select("a", "b", "c", "d", "trials").row(0) == (2, 1, 0, 1, 4)
    assert run.judgements.select("trial", "response").rows() == [(4, 0.5)]


def test_a_model_can_follow_people_who_met_different_problems(read, simulate):
    rows = "id,p,size,truth,push,lit\nx,one,3,A>B,A,A B\n"
    rows += "x,one,3,A>B,C,C\ny,two,4,C>D,C,C\ny,one,3,B>A,B,B\n"
    names = ["participant", "problem", "lights", "structure", "push", "lit"]
    columns = dict(zip(names, rows.splitlines()[0].split(","), strict=True))
    people = read(rows, {"task": {"kind": "lights", "reliability": 0.8}, "columns": columns})
    group = {"model": "bayes", "roles": ["observer"], "follows": {"run": people.folder}}
    run = simulate({"groups": {"ideal": group}})
    leaders, observers = (
        frame.select("subject", "problem", "order", "structure", "trials").sort("subject", "order")
        for frame in run.problems.partition_by("role")
    )
    assert_frame_equal(leaders, observers)
    assert run.judgements.filter(subject=1, question="A>B")["value"].item() == pytest.approx(1)
    assert run.subjects["participant"].to_list() == ["x", "y", None, None]


def test_an_export_comes_back_whole(simulate, tmp_path):
    scenario = lights(3, log="beliefs") | {"sweep": {"task.trials": [2, 3]}}
    group = {
        "model": "bayes",
        "roles": YOKED,
        "params": {"edge_prior": {"beta": [2, 2]}, "inattention": 0.5},
    }
    run = simulate(scenario, groups={"=SUM(1)": group, "'=x": group})
    files = export(run, tmp_path / "csv")
    again = import_data(files[:2], tmp_path / "again")
    for table in TABLES:
        expected = run.scan(table).collect()
        if table == "events":
            expected = expected.with_columns(pl.col(pl.String).fill_null(""))
        assert_frame_equal(again.scan(table).collect(), expected)
    assert_frame_equal(compare(again), compare(run))

    lines = files[2].read_text().splitlines()
    for changed, message in [
        ([*lines, lines[1]], f"row {len(lines) + 1}, column 'trial': this row is there twice"),
        (
            [lines[0], lines[1].replace("diamond", "other")],
            "row 2, column 'problem': this row belongs",
        ),
        ([lines[0], lines[1].replace(",outcome,", ",outcome,Z")], "row 2, .*unknown light"),
    ]:
        files[2].write_text("\n".join(changed))
        with pytest.raises(InputError, match=f"events.csv, {message}"):
            import_data(tmp_path / "csv", tmp_path / "third")


def test_psych_ds_lists_every_column(simulate):
    *tables, about = export(simulate(lights(2, model="bayes")), format="psych-ds")
    described = json.loads(about.read_text())
    assert (about.name, described["@type"]) == ("dataset_description.json", "Dataset")
    assert described["description"].startswith("Simulated")
    assert tables[2].relative_to(about.parent) == Path(
        "data/task-lights_description-events_data.csv"
    )
    assert {c for table in tables for c in pl.read_csv(table).columns} == set(
        described["variableMeasured"]
    )


def test_the_kruschke_file_shows_its_published_percentages(shared, tmp_path):
    run = import_data(shared / "data/kruschke2009_highlighting.txt", tmp_path, map="kruschke")
    assert (100 * view_of(run).table["value"]).round(1).to_list() == [63.7, 26.2, 35.2, 57.8]
