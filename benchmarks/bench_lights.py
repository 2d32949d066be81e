"""The lights game, against a bare NumPy loop and model by model."""

from importlib.util import find_spec
from math import ceil

import plain_numpy
from harness import table, whole_run
from threadpoolctl import threadpool_limits

from epicycle.agents import learners
from epicycle.agents.catalogue import policies, serves
from epicycle.environments.lights import Lights

STRUCTURES = {
    "chain": "A>B B>C C>D",
    "fork": "A>B A>C A>D",
    "diamond": "A>B A>C B>D C>D",
    "loop": "A>B B>C C>D D>A",
}
DIAMOND = {"diamond": STRUCTURES["diamond"]}
SECONDS = 0.3  # A run that would take longer is cut into shards, as far as its parts allow.


def scenario(subjects, structures=STRUCTURES, trials=25, **group):
    task = {"kind": "lights", "trials": trials, "structures": structures}
    return {"subjects": subjects, "log": "events", "task": task, "groups": {"timed": group}}


def ideal():
    with threadpool_limits(1):
        bare = max(plain_numpy.lights() for _ in range(2))
    known = whole_run(scenario(6000, model="bayes"), repeats=2)
    unknown = whole_run(scenario(200, model="bayes", params={"reliability": "unknown"}))
    rows = [
        ("plain_numpy.py: a bare loop, no log", bare, 1.0),
        ("memo-lang: a compiled loop, no log", *memo_lang(bare)),
        ("Epicycle: 6,000 subjects, events on disk", known, known / bare),
        ("Epicycle: reliability unknown, 200 subjects", unknown, unknown / bare),
    ]
    table("Exact inference with information gain", ["", "Subject-trials per CPU s", "Ratio"], rows)


def memo_lang(bare):
    if not find_spec("memo"):
        return "skipped: it is not installed", ""
    import peer_memo

    rate = peer_memo.lights()
    return rate, rate / bare


def every_pairing():
    """Each learner under the random policy, and each policy with a learner that it suits."""
    able = {name: learner for name, learner in learners().items() if serves(learner, Lights)}
    pairs = {(name, "random") for name in able} | {("neurath", "edge_focus")}
    for name, policy in policies().items():
        pairs.add((next(m for m in ("bayes", "edge_tester", *able) if policy.suits(able[m])), name))

    def rates(model, policy):
        params = {"script": ["push A", "push B cover C"]} if policy == "script" else {}
        for self_paced in (False, True):
            group = {"model": model, "policy": policy, "params": params}
            group["timing"] = {"self_paced": self_paced}
            small, large = (scenario(n, DIAMOND, **group) for n in (100, 10_000))
            yield (rate := whole_run(small))
            yield whole_run(large, shard=f"1/{ceil(10_000 * 25 / rate / SECONDS)}")

    headings = ["Model", "Policy", "Paced, 100", "10,000", "Self-paced, 100", "10,000"]
    rows = ((*pair, *rates(*pair)) for pair in sorted(pairs))
    table(
        "Every learner and policy of the lights, in subject-trials per CPU second", headings, rows
    )
    print("\nSubjects make 25 trials. Of a slow run of 10,000 subjects, one shard is timed.")


def main():
    ideal()
    every_pairing()
