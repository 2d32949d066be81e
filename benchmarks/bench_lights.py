"""The lights game, against a bare NumPy loop and model by model."""

import plain_numpy
from harness import table, whole_run
from threadpoolctl import threadpool_limits

from epicycle.agents import learners, policies
from epicycle.agents.catalogue import serves
from epicycle.environments.lights import Lights

STRUCTURES = {
    "chain": "A>B B>C C>D",
    "fork": "A>B A>C A>D",
    "diamond": "A>B A>C B>D C>D",
    "loop": "A>B B>C C>D D>A",
}


def scenario(subjects, structures=STRUCTURES, **group):
    task = {"kind": "lights", "trials": 25, "structures": structures}
    return {"subjects": subjects, "log": "events", "task": task, "groups": {"timed": group}}


def ideal():
    with threadpool_limits(1):
        bare = max(plain_numpy.lights() for _ in range(2))
    known = whole_run(scenario(6000, model="bayes"), repeats=2)
    unknown = whole_run(scenario(200, model="bayes", params={"reliability": "unknown"}))
    rows = [
        ("plain_numpy.py: a bare loop, no log", bare, 1.0),
        ("Epicycle: 6,000 subjects, events on disk", known, known / bare),
        ("Epicycle: reliability unknown, 200 subjects", unknown, unknown / bare),
    ]
    table("Exact inference with information gain", ["", "Subject-trials per CPU s", "Ratio"], rows)


def every_pairing():
    """Each learner under the random policy, and each policy with a learner that it suits."""
    pairs = [(name, "random") for name, learner in learners().items() if serves(learner, Lights)]
    for name, policy in policies().items():
        suited = (m for m in ("bayes", "edge_tester", "counting") if policy.suits(learners()[m]))
        pairs += [(next(suited), name)] * (name != "random")

    def rates(model, policy):
        params = {"script": ["push A", "push B cover C"]} if policy == "script" else {}
        for self_paced in (False, True):
            for subjects in (100, 10_000):
                group = {"model": model, "policy": policy, "params": params}
                group["timing"] = {"self_paced": self_paced}
                yield whole_run(scenario(subjects, {"diamond": STRUCTURES["diamond"]}, **group))

    headings = ["Model", "Policy", "Paced, 100", "10,000", "Self-paced, 100", "10,000"]
    rows = ((*pair, *rates(*pair)) for pair in pairs)
    table("Every learner and policy, in subject-trials per CPU second", headings, rows)


def main():
    ideal()
    every_pairing()
