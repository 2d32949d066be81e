"""Changing a study that people have played: its scenario, and who is in it."""

import json

import pytest
from playing import Player, let_pass, study

from epicycle.analysis import report
from epicycle.environments import InputError
from epicycle.scenarios import erase, exclude, participants
from epicycle.scenarios.study.database import select

ARMS = {"a": {}, "b": {"study.texts.run": "Go"}}
TWO_PROBLEMS = {"structures": {"chain": "A>B B>C", "fork": "A>B A>C"}}


def test_a_full_study_can_grow_and_its_texts_be_corrected_on_record(opened, imported):
    host = opened(study(["autonomous"], arms=ARMS))
    for _ in ARMS:
        Player(host).join().play()
    assert Player(host).join().state == "full"
    corrected = study(["autonomous"], 2, arms=ARMS | {"b": {"study": {"texts": {"run": "Run"}}}})
    grown = opened(corrected, {"study.texts.done": "Thanks."})
    assert grown.secret == host.secret
    assert not opened(corrected, {"study.texts.done": "Thanks."}).changes
    assert Player(grown).join().play().request("texts")["texts"]["done"] == "Thanks."
    run = imported()
    changes = run.manifest["scenario"]["changes"]
    assert [(row["revision"], row["subject"], row["old"], row["new"]) for row in changes] == [
        (2, "subjects", "1", "2"),
        (2, "arms.b.study.texts.run", '"Go"', '"Run"'),
        (2, "study.texts.done", "null", '"Thanks."'),
    ]
    assert sorted(run.subjects["revision"]) == [1, 1, 2]
    assert any("began, to subjects, arms.b" in note for note in run.manifest["imported"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"task.trials": 3}, r"differs in task\.trials"),
        ({"seed": 2}, "differs in seed"),
        ({"study.report": "end"}, r"differs in study\.report"),
        ({"arms": {"a": {"study.report": "end"}, "b": {}}}, r"in arms\.a\.study\.report"),
        ({"arms": ARMS | {"c": {}}}, "its arms or groups"),
        ({"arms": dict(reversed(ARMS.items()))}, "their order"),
        ({"task.structures": {"fork": "A>B A>C", "chain": "A>B B>C"}}, "order of its problems"),
        ({"subjects": 1}, "a place in yoked set 2"),
    ],
)
def test_what_would_change_the_meaning_of_the_data_is_refused(opened, changes, cause):
    scenario = study(subjects=2, task=TWO_PROBLEMS, arms=ARMS)
    opened(scenario, changes)  # Anything may change until someone has come.
    host = opened(scenario)
    for _ in range(3):
        Player(host).join()
    with pytest.raises(InputError, match=cause):
        opened(scenario, changes)
    assert not select(host.database, "changes")


def test_a_study_of_simulated_leaders_can_grow(opened, imported, simulate):
    leaders = simulate(study(subjects=3) | {"groups": {"ideal": {"model": "bayes"}}})
    group = {"model": "human", "roles": ["observer"], "follows": {"run": str(leaders.folder)}}
    for size, newcomers in [(2, 1), (3, 2)]:
        host = opened(study(groups={"people": group | {"subjects": size}}))
        for _ in range(newcomers):
            Player(host).join().play()
    assert Player(host).join().state == "full"
    events = imported().events
    for role in ("autonomous", "observer"):
        assert events.filter(role=role)["lit"].equals(leaders.events["lit"])


def test_excluding_a_partner_frees_only_their_place(opened, imported, epicycle):
    host = opened(study())
    leader, cheat, honest = (Player(host).join().play() for _ in range(3))
    assert epicycle("exclude", ".", cheat.id.upper(), "--reason", "took notes")[0] == 0
    assert cheat.look().screen["code"] == "DONE"
    newcomer = Player(host).join().play()
    run = imported()
    assert set(run.subjects["participant"]) == {leader.id, honest.id, newcomer.id}
    assert "1 other participant who had been excluded" in report(run).read_text("utf-8")
    listed = json.loads(epicycle("participants", ".", "--json")[1])[1]
    assert [listed[key] for key in ("outcome", "code", "note")] == [
        "excluded",
        "completion",
        "took notes",
    ]
    assert "left out already" in epicycle("exclude", ".", cheat.id)[2]
    assert "nobody has the id" in epicycle("erase", ".", "stranger")[2]


def test_someone_who_is_excluded_in_the_queue_or_the_game_gets_an_ending(opened, tmp_path):
    host = opened(study())
    players = [Player(host).join() for _ in range(2)]
    for player in players:
        exclude(tmp_path, player.id)
        assert (player.look().state, player.screen["code"]) == ("excluded", "SORRY")


@pytest.mark.parametrize("remove", [exclude, erase])
def test_a_removed_leaders_partners_are_paid_and_their_set_is_filled_anew(
    opened, imported, tmp_path, remove
):
    host = opened(study())
    leader, finished = (Player(host).join().play() for _ in range(2))
    playing = Player(host).join().play("outcome", puzzle=1)
    waiter = Player(host).join()
    assert remove(tmp_path, leader.id) == [finished.id, playing.id]
    playing.act(**playing.usual())
    assert (playing.state, playing.screen["code"]) == ("leader_removed", "DONE")
    assert (finished.look().state, finished.screen["code"]) == ("done", "DONE")
    let_pass(host, 2)
    new_set = [waiter.answer_call().play(), *(Player(host).join().play() for _ in range(2))]
    run = imported()
    assert set(run.subjects["participant"]) == {player.id for player in new_set}
    assert run.manifest["imported"][3].startswith("3 who were excluded or erased")
    assert participants(tmp_path)["code"].to_list()[1:3] == ["completion"] * 2


def test_erasing_leaves_no_trace_in_the_files_of_a_running_study(opened, tmp_path):
    def stored():
        return b"".join(path.read_bytes() for path in tmp_path.glob("study.sqlite*")).lower()

    host = opened(study())
    leader = Player(host, "Withdrawn-7").join().play()
    Player(host).join().play()
    exclude(tmp_path, leader.id, reason="asked by email")
    assert b"withdrawn-7" in stored()
    erase(tmp_path, leader.id)
    assert b"withdrawn-7" not in stored()
    assert b"asked by email" not in stored()
    for table in ("problems", "trials", "screens"):
        assert not select(host.database, table)
    erased = participants(tmp_path).row(0, named=True)
    kept = {key: value for key, value in erased.items() if value is not None}
    assert kept == {"number": 1, "outcome": "erased", "group": "people", "role": "autonomous"}
    assert leader.look().state == "erased"
