"""The study's server, through its HTTP interface."""

import json
import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import ExitStack, suppress
from http.client import HTTPConnection, HTTPException
from threading import Thread, Timer

import numpy as np
import polars as pl
import pytest
import tomlkit
from playing import Player, served, server_process, study
from scipy.stats import spearmanr

from epicycle.analysis import compare, contrast, export, import_data, report, score
from epicycle.analysis.tasks.lights.trying import trial_host
from epicycle.environments import Draws, InputError
from epicycle.environments.lights import LightsTrial
from epicycle.scenarios import load, serve
from epicycle.scenarios import simulate as in_memory
from epicycle.scenarios.engine.session import Session
from epicycle.scenarios.spec.plan import plan
from epicycle.scenarios.spec.role_spec import with_true_rates
from epicycle.scenarios.study.database import FILE, connect, select
from epicycle.scenarios.study.host import Host

ARMS = {"standard": {}, "told": {"task.announce": True}}


@pytest.fixture
def opened(tmp_path):
    """Serve a scenario. Gives its host, which has the `port`."""
    with ExitStack() as stack:

        def opening(scenario, durable=False):
            host = Host(load(scenario), connect(tmp_path / FILE))
            host.database.execute(f"PRAGMA synchronous={'FULL' if durable else 'OFF'}")
            host.port = stack.enter_context(served(host))
            return host

        yield opening


@pytest.fixture
def imported(tmp_path, tmp_path_factory):
    return lambda: import_data(tmp_path, tmp_path_factory.mktemp("run"))


@pytest.fixture
def later(monkeypatch):
    """Put the server's clock forward."""
    real, ahead = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(ahead))
    return ahead.append


def roles_of(host):
    return {own["id"]: own["role"] for own in select(host.database, "players")}


def test_partners_get_their_leaders_moves_and_only_observers_its_outcomes(opened, imported):
    structures = {"chain": "A>B B>C", "drawn": "random"}
    task = {"trials": 12, "structures": structures, "reliability": {"uniform": [0.4, 0.2]}}
    host = opened(study(subjects=2, task=task | {"announce": True}))
    assert {Player(host.port).join().play().screen["code"] for _ in range(6)} == {"DONE"}
    run = imported()
    trials = run.events.sort("subject", "problem", "trial").partition_by("role", as_dict=True)
    leader, follower, observer = (trials[own,] for own in ("autonomous", "follower", "observer"))
    moves = "push", "cover", "announced"
    assert leader.select(moves).equals(follower.select(moves))
    assert leader.select(*moves, "lit").equals(observer.select(*moves, "lit"))
    assert not leader["lit"].equals(follower["lit"])
    shared = run.problems.select(
        "subject", "problem", "order", "structure", "reliability", "labels"
    )
    assert len(shared.unique()) == 4
    assert (set(leader["rt"]), set(run.judgements["rt"])) == ({0.5}, {2})
    assert compare(run, measure="rt")["rt"].to_list() == [2.5] * 3
    # These players draw an arrow from the pushed light to each other one that came on.
    answers = run.judgements.join(run.events, ["subject", "role", "problem", "trial"])
    for row in answers.iter_rows(named=True):
        cause, effect = row["question"].split(">")
        assert row["response"] == (cause == row["push"] and effect in row["lit"])
        assert row["problem"] != "chain" or row["truth"] == (row["question"] in ("A>B", "B>C"))
    assert Player(host.port).join().screen["notice"] == "full"
    again = import_data(export(run)[0].parent, run.folder.with_name("again"))
    assert compare(again).equals(compare(run))


def test_no_reply_tells_the_truth_or_the_code_or_the_secret(opened):
    host = opened(study(task={"structures": {"telltale": "A>B:0.123"}}))
    player, replies = Player(host.port), []
    replies += [player.request("welcome"), player.join().screen]
    while player.screen["screen"] != "done":
        replies.append(player.screen)
        player.act(**player.usual())
    text = json.dumps(replies)
    assert not [own for own in ("telltale", "A>B", "0.123", "DONE", host.secret) if own in text]


def test_every_move_is_checked_against_the_rules_and_the_role(opened):
    host = opened(
        study(["autonomous", "follower"], task={"hypotheses": "acyclic", "announce": True})
    )
    leader = Player(host.port).join().play("move", puzzle=1)
    said = {"announced": ["A", "B"]}
    assert "allow" in leader.act(push=["A", "B"], **said)
    assert "allow" in leader.act(push=["A"], cover=["A"], **said)
    assert "no such light" in leader.act(push=["Q"], **said)
    assert "which arrow" in leader.act(push=["A"])
    assert "two different" in leader.act(push=["A"], announced=["A", "A"])
    assert leader.act(push=["A"], lit=["A", "B"], **said)
    assert leader.act(push=["A"], rt=-1, **said)
    leader.play("outcome")
    assert "needed" in leader.act()
    assert "possible graphs" in leader.act(answer=[["A", "B"], ["B", "A"]])
    assert "more trials" in leader.act(answer=[], stop=True)
    leader.play()
    follower = Player(host.port).join().play("move", puzzle=1)
    assert "lit" not in follower.screen
    assert "leader's move" in follower.act(push=["C"])


def test_an_action_that_is_sent_twice_counts_once(opened):
    host = opened(study())
    player = Player(host.port).join().join().play("move", puzzle=1)
    action = {"step": player.screen["step"], "push": ["A"]}
    first = player.request("act", action)
    assert player.request("act", action | {"push": ["B"]}) == first == player.request("screen")
    assert len(select(host.database, "trials", position=1)) == len(roles_of(host)) == 1


def test_an_id_takes_part_once_and_does_not_open_a_game(opened):
    host = opened(study(subjects=5))
    player = Player(host.port, "P01").join().play("move")
    other = Player(host.port, " p01 ")
    assert other.join().screen == {"screen": "notice", "notice": "id_taken"}
    assert other.request("act", {"step": player.screen["step"]}) == {"screen": "consent"}
    assert [Player(host.port, own).join().screen["notice"] for own in (" ", "a\n1", "a" * 101)] == [
        "bad_id"
    ] * 3


def test_an_id_stays_text_and_no_address_or_key_is_stored(opened, imported, tmp_path):
    host = opened(study(["autonomous"], title="<i>Mine</i>"))
    player = Player(host.port, "=<b>'); DROP TABLE players;--").join().play()
    assert imported().subjects["participant"].item() == player.id
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("study.sqlite*"))
    assert b"127.0.0.1" not in stored
    assert player.key.encode() not in stored
    connection = HTTPConnection("127.0.0.1", host.port)
    for path, status in [
        (f"progress/{host.secret}", 200),
        ("progress/é", 404),
        ("../texts.toml", 404),
    ]:
        connection.request("GET", "/" + path.replace("é", "%C3%A9"))
        reply = connection.getresponse()
        page = reply.read().decode()
        assert reply.status == status
        assert status != 200 or ("&lt;i&gt;Mine" in page and "1 of 1 people" in page)


def test_large_requests_and_too_many_games_are_refused(opened, monkeypatch):
    monkeypatch.setattr("epicycle.scenarios.study.host.MAX_OPEN_GAMES", 2)
    host = opened(study(subjects=9))
    screens = [Player(host.port).join().screen.get("notice") for _ in range(3)]
    assert screens == [None, None, "waiting"]
    large = Player(host.port, "x" * 9000).join()
    assert large.reply.status == 413


def test_only_finished_leaders_are_followed_and_a_dropouts_place_is_freed(opened, imported, later):
    host = opened(study(["autonomous", "observer"]))
    slow = Player(host.port).join().play("outcome", puzzle=1)
    assert Player(host.port).join().screen["notice"] == "waiting"
    later(15 * 60 + 1)
    leader = Player(host.port).join().play()
    assert slow.request("screen") == {"screen": "notice", "notice": "dropped"}
    careless = Player(host.port).join().play("check")
    while careless.screen["screen"] == "check":
        careless.act(choices=[])
    assert careless.screen["notice"] == "failed_check"
    Player(host.port).join()
    run = imported()  # While the study is open.
    assert run.subjects.select("participant", "role").rows() == [(leader.id, "autonomous")]
    assert run.manifest["imported"][1:] == [
        "2 who dropped out, left out (people, autonomous: 1; people, observer: 1)",
        "1 who are still playing, left out (people, observer: 1)",
    ]
    assert "dropped out" in report(run).read_text("utf-8")


def test_time_while_the_server_is_down_drops_nobody(opened, later):
    player = Player(opened(study()).port).join().play("move")
    later(3600)
    player.connect(opened(study()).port)
    assert player.request("screen") == player.screen


def test_arms_are_balanced_and_role_does_not_follow_arrival(opened, imported):
    tested = {"told": {"higher": "told: observer", "lower": "standard: observer"}}
    host = opened(study(subjects=30, task={"trials": 1}, arms=ARMS, contrasts=tested))
    for number in range(180):
        Player(host.port).join().play()
        counts = Counter(own["condition"] for own in select(host.database, "players"))
        assert abs(counts[0] - counts[1]) == (number + 1) % 2
    order = [own["condition"] for own in select(host.database, "players")]
    assert abs(np.mean(order[::2]) - 0.5) < 4 * 0.5 / 90**0.5
    run = imported()
    people = run.subjects
    assert people.group_by("arm", "role").len()["len"].to_list() == [30] * 6
    # Leaders must come a little before their partners. Recruited first, they would give 0.82.
    assert abs(spearmanr(people["arrival_minutes"], people["role"] == "autonomous")[0]) < 0.15
    assert len(set(run.problems["labels"])) == 6
    assert contrast(run)["contrast"].to_list() == ["told"]


def test_an_observer_keeps_its_leaders_pace(opened, later, imported):
    host = opened(study(["autonomous", "observer"], timing={}))
    leader = Player(host.port).join().play("move", puzzle=1)
    for seconds in (7, 200, 3, 9):
        later(seconds)
        leader.act(**leader.usual())
    observer = Player(host.port).join().play("move", puzzle=1)
    for seconds in (7, 60, 3):
        assert observer.screen["seconds"] == pytest.approx(seconds, abs=0.5)
        assert "not gone on yet" in observer.act(answer=[])
        later(observer.screen["seconds"])
        assert not observer.act(**observer.usual())
    assert observer.screen["seconds"] is None
    observer.play()
    run = imported()
    assert run.events.filter(role="observer")["time"].to_list() == pytest.approx([7, 70], abs=1)
    assert run.judgements.filter(role="observer")["rt"].unique(maintain_order=True).to_list() == [
        None,
        2,
    ]


def test_a_leader_may_stop_early_and_answers_may_come_only_at_the_end(opened, imported):
    task = {"max_trials": 5, "hypotheses": ["A>B B>C", "A>B A>C"]}
    host = opened(study(task=task) | {"study": {"consent": "Yes?"}})
    leader = Player(host.port).join().play("outcome", puzzle=1, trial=3)
    leader.act(**leader.usual(), stop=True)
    for _ in range(2):
        Player(host.port).join().play()
    run = imported()
    assert run.problems["trials"].to_list() == [3, 3, 3]
    assert set(run.judgements["trial"]) == {2, 3}


def test_people_can_follow_a_simulated_leader(opened, imported, simulate):
    source = study(subjects=3) | {"groups": {"ideal": {"model": "bayes"}}}
    leaders = simulate(source)
    group = {"model": "human", "roles": ["observer"], "follows": {"run": str(leaders.folder)}}
    host = opened(source | {"groups": {"people": group}})
    for _ in range(2):
        Player(host.port).join().play()
    run = imported()
    assert run.subjects["model"].to_list() == ["bayes", "human"] * 2
    seen = run.events.filter(role="observer").join(run.subjects, ["subject", "role"])
    theirs = leaders.events.filter(pl.col("subject").is_in(seen["place"].to_list()))
    assert seen.select("push", "cover", "lit").equals(theirs.select("push", "cover", "lit"))
    assert score(run).filter(role="observer")["data_part"].item() == 0


def test_scripted_edge_testers_show_their_simulated_autonomy_effect(opened, imported):
    sets, task = 60, {"lights": 4, "trials": 25, "structures": {"diamond": "A>B A>C B>D C>D"}}
    source = study(["autonomous", "observer"], sets, task) | {"study": {"consent": "Yes?"}}
    modelled = load(source, {"groups.people.model": "edge_tester"}, subjects=4000)
    host, (condition,) = opened(source), plan(modelled)
    rules = modelled.task.rules
    for spec in condition.role_specs:
        players = [Player(host.port).join().play("move", puzzle=1) for _ in range(sets)]
        draws = Draws(np.arange(sets), "scripted", role=spec.role)
        rates = {"reliability": np.full(sets, 0.8), "background": np.zeros(sets)}
        session = Session(spec, rules, with_true_rates(spec.draw(draws), rates), draws, 25)
        for _ in range(25):
            session.begin_trial()
            for player, move in zip(players, session.choose(), strict=True):
                push, cover = (np.compress(own[move], rules.names).tolist() for own in rules.moves)
                player.act(push=push, cover=cover)
            lights = (
                [np.isin(rules.names, p.screen[k]) for p in players]
                for k in ("push", "cover", "lit")
            )
            session.observe(LightsTrial(*map(np.array, lights)))
            for player, said in zip(players, session.respond(session.values()), strict=True):
                player.act(answer=[own.split(">") for own in np.compress(said, rules.questions)])
    played, simulated = (
        compare(own).row(1, named=True) for own in (imported(), in_memory(modelled))
    )
    error = (played["high"] - played["low"]) / 4
    assert played["difference"] == pytest.approx(simulated["difference"], abs=3.5 * error)
    assert played["low"] > 0


def test_killing_the_server_loses_no_move_that_it_acknowledged(tmp_path):
    file, folder, chance = tmp_path / "study.toml", tmp_path / "data", random.Random(1)
    file.write_text(tomlkit.dumps(study(["autonomous"], 4, {"trials": 500})))
    players, acknowledged = [Player(0) for _ in range(4)], set()

    def play(player):
        with suppress(OSError, HTTPException):
            step = player.screen.get("step", 0)
            assert player.join().screen["step"] in (step, step + 1)
            while True:
                screen = player.act(**player.usual()) or player.screen
                if screen["screen"] == "outcome" and screen["puzzle"]:
                    acknowledged.add((player.id, screen["trial"], len(screen["lit"])))
                time.sleep(0.003)

    for _ in range(20):
        process, port = server_process(file, "--out", folder)
        with process:
            Player(port).request("welcome")
            Timer(chance.uniform(0.05, 0.2), process.kill).start()
            threads = [Thread(target=play, args=[player]) for player in players]
            for player, thread in zip(players, threads, strict=True):
                player.connect(port)
                thread.start()
            for thread in threads:
                thread.join()
    query = (
        "SELECT id, trials.trial, lit FROM trials JOIN players USING (player) WHERE trials.position"
    )
    stored = [
        (id, n, len(lit.split())) for id, n, lit in sqlite3.connect(folder / FILE).execute(query)
    ]
    assert len(acknowledged) > 20
    assert acknowledged <= set(stored)
    assert len(stored) == len({own[:2] for own in stored})
    assert os.name == "nt" or (folder / FILE).stat().st_mode & 0o077 == 0


def test_a_changed_scenario_is_refused_once_there_are_data(opened):
    opened(study(task={"trials": 9}))
    Player(opened(study()).port).join()
    with pytest.raises(InputError, match=r"differs in task\.trials"):
        opened(study(task={"trials": 3}))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"study.consent": " "}, "study.consent: is missing"),
        ({"study.texts.titel": "Mine"}, "did you mean 'title'"),
        ({"study.texts.question_arrow": "Why?"}, "Right"),
        ({"groups.people.model": "bayes"}, "every group needs"),
        ({"groups.people.params.lapse": 0.1}, "for models, not for people"),
        ({"timing.deadline": 3}, "own time"),
        ({"sweep": {"task.trials": [2, 3]}}, "make an arm"),
        ({"arms": {"a": {"study.consent": "Other"}}}, "only `report` and `texts`"),
        ({"subjects": 10**6}, "up to 5,000"),
        ({"task": {"kind": "conditioning", "designs": {"d": "A+"}}}, "only the lights"),
    ],
)
def test_what_cannot_be_served_is_refused_by_key(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        serve(load(study(), changes), tmp_path / "data", port=0)
    assert not (tmp_path / "data").exists()


def test_the_commands_refusals(epicycle, tmp_path):
    assert "epicycle serve" in epicycle("run", "study")[2]
    assert "either --out" in epicycle("serve", "study")[2]
    (tmp_path / "notes.txt").write_text("mine")
    assert "something other than a study" in epicycle("serve", "study", "--out", ".")[2]
    process, port = server_process("study", "--out", tmp_path / "data")
    with process:
        assert "served already" in epicycle("serve", "study", "--out", "data", "--port", 0)[2]
        assert "cannot listen" in epicycle("serve", "study", "--out", "new", "--port", port)[2]
        assert "nobody has finished" in epicycle("import", "data", "--out", "run")[2]
        process.kill()


@pytest.mark.parametrize("role", ["autonomous", "follower"])
def test_a_trial_game_stores_nothing_and_ends_with_the_score(role, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with served(trial_host("study")) as port:
        player = Player(port).join(role=role, arm="told").play("move", puzzle=1)
        assert player.screen["role"] == role
        assert player.screen.get("announces") or player.screen["announced"]
        done = player.play().screen
    yours, ideal, chance = done["score"]["accuracy"]
    assert done["code"] is None
    assert round(18 * yours, 9).is_integer()
    assert ideal > chance
    assert 0 < done["score"]["efficiency"][0] < 1
    assert not list(tmp_path.iterdir())
