"""The queue, and the endings of those who do not finish."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st
from playing import Clock, Player, let_pass, study

from epicycle.analysis import report
from epicycle.scenarios import load, participants
from epicycle.scenarios.study.database import connect
from epicycle.scenarios.study.host import Host
from epicycle.scenarios.study.roster import roster

PAIRS = ["autonomous", "observer"]


def test_the_first_to_wait_is_called_and_takes_a_place_only_by_answering(opened):
    host = opened(study(), {"study.minutes": 8})
    leader = Player(host).join()
    let_pass(host, 120)
    waiters = [Player(host).join() for _ in range(3)]
    told = [(p.screen["position"], p.screen["minutes"], p.screen["limit"]) for p in waiters]
    assert told == [(1, 6, 10), (2, 6, 10), (3, None, 10)]
    assert Player(host).join().state == "no_room"
    assert waiters[2].answer_call().state == "waiting"
    leader.fail_check()
    latecomer = Player(host).join()
    assert latecomer.state == "no_room"
    let_pass(host, 2, *waiters)
    assert [player.state for player in waiters] == ["called", "waiting", "waiting"]
    assert [row["role"] for row in roster(host.database).to_dicts()][1:] == [None] * 3
    assert waiters[0].answer_call().state == "instructions"
    assert waiters[0].answer_call().screen["step"] == 0


def test_an_unanswered_call_goes_to_the_next_and_a_closed_page_is_passed_over(opened):
    host = opened(study())
    leader = Player(host).join()
    closed, asleep, awake = (Player(host).join() for _ in range(3))
    let_pass(host, 100, asleep, awake)
    assert awake.screen["position"] == 2
    leader.fail_check()
    let_pass(host, 2, asleep, awake)
    assert (asleep.state, awake.state) == ("called", "waiting")
    let_pass(host, 121, asleep, awake)
    assert (asleep.state, asleep.screen["code"]) == ("missed_call", "SORRY")
    assert asleep.answer_call().state == "missed_call"
    assert awake.state == "called"
    assert closed.look().screen["position"] == 1


def test_a_wait_ends_with_a_code_at_its_limit_or_once_no_place_can_come(opened):
    host = opened(study(["autonomous"]), {"study.wait_minutes": 3})
    player = Player(host).join()
    first = Player(host).join()
    let_pass(host, 179, first)
    assert first.state == "waiting"
    let_pass(host, 2, first)
    second = Player(host).join()
    player.play()
    let_pass(host, 2, second)
    for waiter in (first, second):
        assert (waiter.state, waiter.screen["code"]) == ("waited_in_vain", "SORRY")
    assert host.screen("a new key") == {"screen": "notice", "notice": "full"}


def test_a_game_that_spanned_an_outage_does_not_lengthen_the_expected_wait(opened):
    host = opened(study(PAIRS))
    leader = Player(host).join()
    let_pass(host, 240)
    leader.play()
    observer = Player(host).join()
    host.now.seconds += 86_400
    host = opened(study(PAIRS, 2))
    observer.connect(host).play()
    Player(host).join()
    assert Player(host).join().screen["minutes"] == 4


def test_people_wait_when_too_many_games_are_open(opened, monkeypatch):
    monkeypatch.setattr("epicycle.scenarios.study.waiting.MAX_OPEN_GAMES", 2)
    host = opened(study(["autonomous"], 9), {"study.minutes": 8})
    players = [Player(host).join() for _ in range(3)]
    assert [player.state for player in players] == ["instructions", "instructions", "waiting"]
    assert players[2].screen["minutes"] == 8


def test_only_finished_leaders_are_followed_and_a_dropouts_place_is_freed(
    opened, imported, tmp_path
):
    host = opened(study(PAIRS))
    slow = Player(host).join().play("outcome", puzzle=1)
    assert Player(host).join().state == "waiting"
    let_pass(host, 15 * 60 + 1)
    leader = Player(host).join().play()
    careless = Player(host).join().fail_check()
    assert (slow.look().state, slow.screen["code"]) == ("dropped", "SORRY")
    assert (careless.state, careless.screen["code"]) == ("failed_check", "SORRY")
    Player(host).join()
    run = imported()  # While the study is open.
    assert run.subjects.select("participant", "role").rows() == [(leader.id, "autonomous")]
    assert run.manifest["imported"][1:4] == [
        "2 who dropped out, left out (people, autonomous: 1; people, observer: 1)",
        "1 who are still playing, left out (people, observer: 1)",
        "1 who left the queue without playing",
    ]
    assert "2 other participants who dropped out" in report(run).read_text("utf-8")
    assert participants(tmp_path).select("outcome", "code", "minutes_waited").rows() == [
        ("idle", "screened_out", 0),
        ("waited_in_vain", "screened_out", 10.5),
        ("finished", "completion", 0),
        ("failed_check", "screened_out", 0),
        ("playing", None, 0),
    ]


class Crowd:
    """People who arrive in bursts, and of whom some fail the check, fall idle or walk away."""

    def __init__(self, host, chance):
        self.host = host
        self.chance = chance
        self.everyone = []
        self.present = []

    def arrive(self):
        player = Player(self.host).join()
        player.habit = self.chance.choices(["keen", "careless", "leaves", "deaf"], [7, 1, 1, 1])[0]
        self.everyone.append(player)
        self.present.append(player)
        self.check_turn(player)

    def check_turn(self, player):
        """Nobody is let in while someone who came earlier, and is still there, has to wait."""
        if player.state in ("called", "instructions"):
            earlier = self.present[: self.present.index(player)]
            assert "waiting" not in [other.look().state for other in earlier]

    def go_on(self):
        for player in list(self.present):
            if player.state in ("waiting", "called"):
                self.check_turn(player.look())
            if player.habit == "leaves" and self.chance.random() < 0.2:
                self.present.remove(player)
            elif player.state == "called" and player.habit != "deaf":
                assert player.answer_call().state == "instructions"
            elif player.state == "check" and player.habit == "careless":
                player.act(choices=[])
            elif "step" in player.screen:
                assert not player.act(**player.usual())
            elif player.state not in ("waiting", "called"):
                self.present.remove(player)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), sets=st.integers(1, 3), burst=st.integers(1, 25))
def test_a_crowd_fills_a_study_in_order_of_arrival_and_everyone_gets_an_ending(seed, sets, burst):
    arms = {"standard": {}, "told": {"task.announce": True}}
    host = Host(load(study(subjects=sets, arms=arms)), connect(None), Clock())
    crowd = Crowd(host, random.Random(seed))
    for moment in range(3000):
        for _ in range(crowd.chance.randint(1, burst) if moment % 8 == 0 else 0):
            crowd.arrive()
        crowd.go_on()
        let_pass(host, 20)
        if crowd.everyone[-1].state == "full":
            break
    let_pass(host, 20)
    listed = roster(host.database)
    finished = listed.filter(outcome="finished")
    assert len(finished) == finished.select("arm", "place", "role").n_unique() == 6 * sets
    codes = dict(listed.select("id", "code").rows())
    for player in crowd.everyone:
        if player.id in codes:
            expected = {"completion": "DONE", "screened_out": "SORRY"}[codes[player.id]]
            assert player.look().screen["code"] == expected
            assert (expected == "DONE") == (player.state == "done")
        else:
            assert player.state in ("no_room", "full")
