"""What is claimed of contingency judgements."""

from collections.abc import Callable, Iterator

from ...scenarios.storage.run import Run
from .claim import Check, Claim, above, near

PRIORS = ("uniform", "sparse", "sparse_strong")
# Support and strength under each prior, from numerical integration of the papers' equations.
INTEGRALS = {
    "invariant": [(8.0192, 0.8858), (17.8480, 0.9738), (11.7407, 0.9263)],
    "partial": [(1.5970, 0.5565), (4.8334, 0.9136), (1.0254, 0.6801)],
    "unrelated": [(-0.7029, 0.2725), (-0.7603, 0.0519), (-6.0136, 0.1996)],
    "ceiling": [(0.3098, 0.5529), (0.0060, 0.0335), (-2.3991, 0.2228)],
    "relief": [(4.2107, 0.6586), (8.3767, 0.9168), (4.4823, 0.7296)],
    "large": [(169.7278, 0.4991), (164.3762, 0.5147), (161.9823, 0.5015)],
}
PAIRS = (("always", "often"), ("never", "seldom"))  # An invariant table, and one of equal ΔP.


def _answers(run: Run) -> dict[tuple[str, str, str], float]:
    rows = run.judgements.select("group", "problem", "question", "value").rows()
    return {(group, problem, question): value for group, problem, question, value in rows}


def _support_table(run: Run) -> Iterator[Check]:
    answers = _answers(run)
    for table, row in INTEGRALS.items():
        for prior, pair in zip(PRIORS, row, strict=True):
            for question, value in zip(("support", "strength"), pair, strict=True):
                measured = answers[prior, table, question]
                yield near(f"{question} of {table}, {prior} prior", measured, value, digits=4)


def _prefers_invariance(group: str, question: str) -> Callable[[Run], Iterator[Check]]:
    def checks(run: Run) -> Iterator[Check]:
        answers = _answers(run)
        for invariant, variable in PAIRS:
            gap = answers[group, invariant, question] - answers[group, variable, question]
            yield above(f"{question} of {invariant} less that of {variable}", gap, 0)

    return checks


CLAIMS = [
    Claim(
        "support_table",
        "Glymour, section 4, equations 4 to 8; Lu et al. (2008)",
        "Support and strength have the values that the equations give, under three priors.",
        "priors",
        _support_table,
    ),
    Claim(
        "invariance_by_prior",
        "Lu et al. (2006), in Glymour, section 4",
        "At equal ΔP, the prior with α = 30 gives more support to an invariant cause.",
        "invariance",
        _prefers_invariance("sparse", "support"),
    ),
    Claim(
        "invariance_by_heuristic",
        "After Glymour, section 4",
        "A heuristic that only counts exceptions prefers the invariant cause too.",
        "invariance",
        _prefers_invariance("heuristic", "cause"),
    ),
]
