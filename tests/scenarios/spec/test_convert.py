"""PALMS files and calmr tables."""

import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from conditioning_helpers import course, tables_of
from hypothesis import given
from hypothesis import strategies as st

from epicycle.environments import InputError
from epicycle.scenarios.spec.convert import convert

PALMS = """# Two groups
@alpha=0.15;beta=0.5;betan=0.3;alpha_A'=0.2;thetaE=0.3;lamda=2;num_trials=7
First one|2a'+/2B|rand/4A'B^12+/4CD+|4B-  # the test
Second||A'+
"""
CALMR = "Group,P1,Test\nBlocking,10A>(US)/10B,1#A\nControl,,1#A\n"


@pytest.fixture
def converted(tmp_path):
    def from_text(text, name=None, encoding="utf-8"):
        name = name or ("design.csv" if "Group," in text else "design.rw")
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tomllib.loads(convert(tmp_path / name))

    return from_text


def test_a_palms_file(converted):
    scenario = converted(PALMS)
    assert scenario["subjects"] == 7
    assert scenario["groups"]["rescorla_wagner"]["params"] == {
        "salience": 0.15,
        "rate": 0.5,
        "absent_rate": 0.3,
        "saliences": {"A'": 0.2},
    }
    assert scenario["task"]["shuffle"] == "phase"
    assert scenario["task"]["designs"] == {
        "First one": ["2(A')+; 2B-", "!4(A')(B^12)+/4CD+", "4B-"],
        "Second": ["", "(A')+"],
    }
    events = tables_of(scenario)["events"].filter(subject=1, problem="First one", phase=1)
    assert events.select("cues", "reward").rows() == [("A'", 2), ("A'", 2), ("B", 0), ("B", 0)]


def test_what_a_palms_file_leaves_out_or_does_not_use_is_remarked(tmp_path):
    (tmp_path / "a.rw").write_text("@beta=0.5;thetaE=0.3;alpha_Z=0.1\nG|A+")
    remarks = [line for line in convert(tmp_path / "a.rw").splitlines() if line.startswith("#")]
    assert remarks[1].endswith("alpha, betan, lamda.")
    assert remarks[2].endswith("thetae, alpha_Z.")


@pytest.mark.parametrize(
    "text",
    [
        CALMR,
        "\ufeff" + CALMR.replace("\n", "\r\n"),
        CALMR.replace(",", ";"),
        CALMR.replace(",", "\t"),
        CALMR.replace(",", " , ").replace("Group", "GROUP"),
        "My design,,\n\n" + CALMR.replace("\n", ",\n,,\n"),
        '"","Group","P1","Test"\n"1","Blocking","10A>(US)/10B","1#A"\n"2","Control",NA,"1#A"\n',
    ],
)
def test_a_calmr_table_however_it_was_saved(converted, text):
    designs = {"Blocking": ["10A>(US)/10B", "1#A"], "Control": ["", "1#A"]}
    assert converted(text, "design.csv")["task"] == {"kind": "conditioning", "designs": designs}


def test_an_old_calmr_table_says_in_a_column_what_to_shuffle(converted):
    scenario = converted("Group,P1,R1,P2,R2\nG,2A(US)/2B,TRUE,1#A,FALSE\nH,,TRUE,1#A,FALSE")
    assert scenario["task"]["designs"] == {"G": ["!2A(US)/2B", "1#A"], "H": ["", "1#A"]}
    assert scenario["subjects"] > 1


def test_calmrs_outcomes_are_found(converted):
    scenario = converted("Group,P1\nG,2(Tone)>(Food)/2B(US2)")
    assert scenario["task"]["outcomes"] == ["Food", "US2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nG|2(AB)+", r"line 2: cannot read '2\(AB\)\+'"),
        ("@model=Mackintosh\nG|A+", "line 1: .*did you mean 'Mackintosh Extended'"),
        ("@configural_cues=yes please\nG|A+", "True or False"),
        ("G/ccc|A+", "did you mean 'cc'"),
        ("@model=Mackintosh Extended;lamda=2\nG|A+", "between 0 and 1"),
        ("@alhpa=0.2\nG|A+", "did you mean 'alpha'"),
        ("@alpha=0,2\nG|A+", "alpha should be a number, not '0,2'"),
        ("G|A+\nG|B+", "listed twice"),
        ("G|1000000000A+", "designs.G, phase 1: a count"),
        ("Group,P1\nG,A+,B+", "row 2 has 3 cells"),
        ("Group,P1,R1\nG,A+,maybe", "TRUE or FALSE"),
        ("Group,P1\n", "no groups"),
        ("P1,Group,P2\nA+,G,B+", "the first column"),
        ("", "no groups"),
        ("Name,P1", "if this is a calmr table"),
    ],
)
def test_what_cannot_be_carried_over_is_refused_by_name(converted, text, cause):
    with pytest.raises(InputError, match=rf"design\.(rw|csv).*{cause}"):
        converted(text)


def test_another_encoding_gives_the_same_scenario(converted):
    assert converted(PALMS, encoding="utf-16") == converted(PALMS)


def test_a_groups_name_stays_text(converted):
    name = 'a" = ["B+"] \\ [groups.x] \x7f \x01 🐀.'
    assert list(converted(f"{name}|A+", 'a\nseed = "2".rw')["task"]["designs"]) == [name]


@given(st.sampled_from(["", "G|", "@", "Group,P1\n"]), st.text())
def test_any_text_converts_or_gets_a_message(converted, start, text):
    with suppress(InputError):
        assert converted(start + text)["task"]["designs"]


PEERS = Path(__file__).parents[2] / "cases" / "peers"


def peer(name, **keys):
    text = convert(PEERS / name, **keys)
    return text, tables_of(tomllib.loads(text))


def test_what_a_palms_file_leaves_out_is_the_windows(converted):
    _, log = peer("window_defaults.rw")
    assert course(log, "weight A")[-1] == pytest.approx(0.807, abs=5e-4)
    log = tables_of(converted("@model=Pearce Kaye Hall\nBlocking|10A+|10AB+"))
    assert course(log, "weight A")[-1] == pytest.approx(0.563, abs=5e-4)


@pytest.mark.parametrize(("name", "cues"), [("group_option.rw", "AB"), ("configural.rw", "KL")])
def test_configural_cues_are_carried_over(name, cues):
    _, log = peer(name)
    assert "/" not in log["problems"]["problem"][0]
    assert course(log, f"weight {cues}")[-1] < 0


def test_the_outcome_of_a_phase_is_carried_over():
    assert peer("by_phase.rw")[1]["events"]["reward"].to_list() == [0.4] * 8 + [1] * 3


def test_another_palms_model_is_carried_over():
    assert set(peer("extended.rw")[1]["subjects"]["model"]) == {"mackintosh_extended"}


def test_calmrs_serial_compounds_get_a_model_with_steps():
    text, log = peer("serial.csv")
    assert "as if they came together" in text
    assert course({k: v.filter(group="td") for k, v in log.items()}, "L")[-1] > 0


def test_calmrs_marks_may_come_late(converted):
    designs = tomllib.loads(peer("late_marks.csv")[0])["task"]["designs"]
    assert designs == {"G": ["!10K(US)/10L", "1#K"]}
    assert converted("Group,P1\nG,2(US)A>B")["task"]["designs"] == {"G": ["2A(US)>B"]}


def test_a_long_name_that_is_taken_as_a_cue_is_remarked_and_can_be_an_outcome():
    assert "Taken as cues: Food" in peer("food.csv")[0]
    text, log = peer("food.csv", outcomes=["Food", "US"])
    assert "Taken as cues" not in text
    assert set(log["events"]["outcome"]) == {"Food", "US"}
    with pytest.raises(InputError, match="did you mean 'Food'"):
        peer("food.csv", outcomes=["food"])


def test_calmrs_nominal_stimuli_are_one_stimulus(converted):
    scenario = converted("Group,P1,P2\nG,2A(X_a),2(X_b)(US_a)")
    assert scenario["task"]["designs"] == {"G": ["2A(X)", "2(X)(US)"]}


def test_a_table_with_no_outcome_gets_a_model_that_links_cues(converted):
    assert course(tables_of(converted("Group,P1\nG,3AB")), "link A>B")[-1] > 0


def test_settings_that_change_between_groups_make_arms(converted):
    log = tables_of(converted("@alpha=1;beta=0.5\nG|A+\n@beta=0.2;lamda=2\nH|A+\nI|B+"))
    weights = log["beliefs"].filter(trial=1, quantity="weight A")
    assert weights.select("arm", "problem", "value").rows() == [("G", "G", 0.5), ("H, I", "H", 0.4)]


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("@model=LePelley\nG|A+", 'surprise = "signed"'),
        ("G|K^12+", "once for each character"),
        ("G|rand/A+/B-|A+", "mean of its subjects"),
        ("G|beta=0/A+", "ignores beta=0"),
        ("@plot_phase=2\nG|A+", "no effect on this model and design: plot_phase"),
    ],
)
def test_where_palms_differs_is_remarked(tmp_path, text, remark):
    (tmp_path / "a.rw").write_text(text)
    assert remark in " ".join(convert(tmp_path / "a.rw").replace("#", "").split())
