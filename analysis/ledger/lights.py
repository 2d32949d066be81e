"""Claims about the lights game, and about where an autonomy effect can come from."""

from collections.abc import Callable, Iterator

import polars as pl

from ...scenarios.storage.run import Run
from .claim import Check, Claim, above, accuracy, advantage, below, near

GLYMOUR = "Glymour, section 2"
FOOTNOTE = "Glymour, footnote 2"
OURS = "Ours"


def has_advantage(run: Run, group: str, role: str = "observer") -> Check:
    difference = advantage(run, group, role)
    return above(
        f"{group}: leader's advantage over the {role}", difference.value, 0, difference.error
    )


def has_no_advantage(run: Run, group: str, role: str = "observer") -> Check:
    difference = advantage(run, group, role)
    return near(
        f"{group}: leader's advantage over the {role}", difference.value, 0, difference.error
    )


def advantage_with_control(group: str, role: str = "observer") -> Callable[[Run], list[Check]]:
    """Checks that the leader has an advantage, and has none in the group's control group."""
    return lambda run: [
        has_advantage(run, group, role),
        has_no_advantage(run, f"{group}_control", role),
    ]


def advantage_without_control(group: str) -> Callable[[Run], list[Check]]:
    """Checks that the leader has an advantage, where the group's parameters build one in."""
    return lambda run: [has_advantage(run, group)]


def same_beliefs(run: Run, group: str) -> Check:
    values = run.judgements.filter(group=group)
    leader, observer = (values.filter(role=role)["value"] for role in ("autonomous", "observer"))
    gap = abs(leader - observer).to_numpy().max()
    return near(f"{group}: largest gap between an observer's belief and its leader's", gap, 0)


def first_trial(run: Run) -> Iterator[Check]:
    subjects = run.events.filter(lit="A C").select("group", "subject")
    beliefs = run.judgements.join(subjects, subjects.columns)
    for group, k in [("even", 0.5), ("sparse", 0.25)]:
        edges = dict(beliefs.filter(group=group).select("question", "value").rows())
        yield near(f"k = {k}: A>C", edges["A>C"], 1)
        yield near(f"k = {k}: A>B", edges["A>B"], k * (2 - k) / (6 - 8 * k + 3 * k**2))
        yield near(f"k = {k}: C>A keeps its prior", edges["C>A"], k)


def counting(run: Run) -> Iterator[Check]:
    for trials, bound in [(25, 0.9), (200, 0.99)]:
        final = accuracy(run, "counter", **{"task.trials": trials})
        yield above(f"accuracy after {trials} trials", final.value, bound, final.error)
    for cost in ("operations", "memory"):
        mean_costs = dict(run.problems.group_by("group").agg(pl.mean(cost)).rows())
        share = mean_costs["counter"] / mean_costs["ideal"]
        yield below(f"{cost}, as a share of the ideal learner's", share, 0.1)


def buttons(run: Run) -> Iterator[Check]:
    for group in ("ideal", "aimless"):
        one_push = accuracy(run, group, **{"task.pushes": 1})
        three_pushes = accuracy(run, group, **{"task.pushes": 3})
        gain = three_pushes - one_push
        yield above(f"{group}: gain in accuracy from up to three pushes", gain.value, 0, gain.error)


def _first_trial_group(edge_prior: float) -> dict[str, object]:
    params = {"script": ["push A cover D"], "reliability": "unknown", "edge_prior": edge_prior}
    return {"model": "bayes", "policy": "script", "params": params}


CLAIMS = [
    Claim(
        "first_trial",
        GLYMOUR,
        "If pushing A with D covered lights only C, then A>C is certain, and the posterior of A>B "
        "depends on the edge prior k. The expected values correct the paper's formula.",
        "autonomy",
        first_trial,
        {
            "task.trials": 1,
            "task.reliability": 1.0,
            "task.structures": {"link": "A>C"},
            "groups": {"even": _first_trial_group(0.5), "sparse": _first_trial_group(0.25)},
            "subjects": 1,
            "log": "events",
        },
    ),
    Claim(
        "same_data",
        GLYMOUR,
        "A Bayesian who sees a leader's interventions and outcomes ends with the leader's beliefs.",
        "explanations",
        lambda run: [same_beliefs(run, "ideal"), has_no_advantage(run, "ideal")],
    ),
    Claim(
        "bayes_cannot_explain",
        GLYMOUR,
        "With the same priors, a Bayesian who repeats a leader's interventions does as well.",
        "explanations",
        lambda run: [
            has_no_advantage(run, group, "follower") for group in ("ideal_control", "ideal")
        ],
    ),
    Claim(
        "strategy",
        GLYMOUR,
        "Uncertainty about the leader's strategy makes no difference.",
        "explanations",
        lambda run: [
            same_beliefs(run, "unsure_of_strategy"),
            has_no_advantage(run, "unsure_of_strategy"),
        ],
    ),
    Claim(
        "own_outcomes",
        OURS,
        "An ideal follower falls behind, because each test is picked in the light of the leader's "
        "earlier results, and not of the follower's.",
        "explanations",
        advantage_with_control("ideal", "follower"),
    ),
    Claim(
        "own_question",
        OURS,
        "Tests aimed at one's own question teach an observer less.",
        "explanations",
        advantage_with_control("own_question"),
    ),
    Claim(
        "fixed_plan",
        FOOTNOTE,
        "A subject with a fixed plan learns less from trials that do not fit it.",
        "explanations",
        advantage_with_control("fixed_plan"),
    ),
    Claim(
        "pace",
        OURS,
        "An observer who cannot set the pace loses trials.",
        "explanations",
        advantage_with_control("pace"),
    ),
    *(
        Claim(group, source, statement, "explanations", advantage_without_control(group))
        for group, source, statement in [
            ("suspicion", GLYMOUR, "Suspecting that pushes are confounded changes the result."),
            ("other_prior", GLYMOUR, "A prior that is further from the truth lowers accuracy."),
            ("less_commitment", FOOTNOTE, "Less commitment lowers accuracy."),
            ("less_memory", FOOTNOTE, "A poorer memory lowers accuracy."),
        ]
    ),
    Claim(
        "counting",
        GLYMOUR,
        "Simple counting solves the problem reliably, with little memory and computation.",
        "autonomy",
        counting,
        {
            "groups": {
                "counter": {"model": "counting"},
                "ideal": {"model": "bayes", "subjects": 1},
            },
            "sweep": {"task.trials": [25, 200]},
            "log": "judgements",
        },
    ),
    Claim(
        "many_buttons",
        FOOTNOTE,
        "Pushing several buttons at once identifies an acyclic structure better.",
        "buttons",
        buttons,
    ),
]
