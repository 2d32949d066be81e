"""What Daw, Courville and Dayan (2008) claim about trial order, and what Kruschke (2006) does."""

from collections.abc import Callable, Iterator
from math import sqrt
from typing import Any

from ...environments import Floats
from ...scenarios.storage.run import Run
from ..tasks.conditioning.measures import SMALLEST_EFFECT, probed_answers, squared_errors
from .claim import Check, Claim, Estimate, above, below, near

CHAPTER = "Daw, Courville & Dayan (2008)"
HIGHLIGHTING = ["15AB>(R)/5AC>(S)", "15AC>(S)/5AB>(R)", "#A/#BC"]
BLOCKING = {"forward": "10A+|10AB+|#B", "backward": "10AB+|10A+|#B", "control": "10AB+|#B"}
Checks = Iterator[Check]
CLAIMS: list[Claim] = []


def claim(
    section: str, scenario: str = "trial_order", **changes: Any
) -> Callable[[Callable[[Run], Checks]], None]:
    """Enter a function in the ledger: its name and docstring are the claim's.

    `changes` are to the scenario's keys, except that `designs` and `shuffle` are its task's.
    """

    def enter(checks: Callable[[Run], Checks]) -> None:
        keys = {
            f"task.{key}" if key in ("designs", "shuffle") else key: value
            for key, value in changes.items()
        }
        statement = " ".join(str(checks.__doc__).split())
        source = f"{CHAPTER}, section {section}"
        CLAIMS.append(Claim(checks.__name__, source, statement, scenario, checks, keys))

    return enter


def model(name: str, **params: Any) -> dict[str, Any]:
    return {"model": name, "params": params}


def mean_of(values: Floats) -> Estimate:
    """A mean and its standard error, which one subject of a deterministic model has none of."""
    error = float(values.std(ddof=1)) / sqrt(len(values)) if len(values) > 1 else 0
    return Estimate(float(values.mean()), error)


def prediction(run: Run, group: str, problem: str, question: str = "B") -> Estimate:
    """What a group expects, on average, when it is tested on some cues."""
    (condition,) = (condition for condition in run.conditions if condition.group == group)
    rows = probed_answers(condition).filter(problem=problem, question=question).collect()
    return mean_of(rows["value"].to_numpy())


def belief(run: Run, group: str, problem: str, trial: int, quantity: str) -> float:
    """One quantity of the state of a group's only subject, after a trial."""
    rows = run.scan("beliefs").filter(group=group, problem=problem, trial=trial, quantity=quantity)
    return float(rows.collect()["value"].item())


def gap(run: Run, group: str, higher: str, lower: str) -> float:
    """How much more is expected of B in one design than in another."""
    return prediction(run, group, higher).value - prediction(run, group, lower).value


def blocks(run: Run, group: str, direction: str) -> Check:
    return above(f"{direction} blocking", gap(run, group, "control", direction), SMALLEST_EFFECT)


def no_backward_blocking(run: Run, group: str) -> Check:
    return near("backward blocking", gap(run, group, "control", "backward"), 0)


def asymmetry(run: Run, group: str) -> Check:
    size = gap(run, group, "backward", "forward")
    return above("forward less backward blocking", size, SMALLEST_EFFECT)


def highlights(run: Run, group: str, problem: str = "highlighting", when: str = "") -> Checks:
    """Checks that A predicts the outcome R, which is positive, and BC predicts S."""
    a = prediction(run, group, problem, "A")
    bc = prediction(run, group, problem, "BC")
    yield above(f"A{when}", a.value, SMALLEST_EFFECT, a.error)
    yield below(f"BC{when}", bc.value, -SMALLEST_EFFECT, bc.error)


def no_highlighting(run: Run, group: str, problem: str = "highlighting", when: str = "") -> Check:
    """A check that A's prediction of R, or BC's of S, is too small to count as an effect."""
    a = prediction(run, group, problem, "A")
    bc = prediction(run, group, problem, "BC")
    size, error = min((a.value, a.error), (-bc.value, bc.error))
    return below(f"highlighting{when}", size, SMALLEST_EFFECT, error)


def both_effects(run: Run, group: str) -> Checks:
    """Checks for backward blocking that is weaker than forward, and for highlighting."""
    yield blocks(run, group, "backward")
    yield asymmetry(run, group)
    yield from highlights(run, group)


@claim("3")
def iid_ignores_order(run: Run) -> Checks:
    """With no drift, forward and backward blocking are equal, and there is no highlighting."""
    yield blocks(run, "iid", "backward")
    yield near("forward less backward blocking", gap(run, "iid", "backward", "forward"), 0)
    yield no_highlighting(run, "iid")


@claim("3.1")
def drift_weakens_backward_blocking(run: Run) -> Checks:
    """With drift, the Kalman filter blocks backward, but less than forward."""
    yield blocks(run, "drifting", "backward")
    yield asymmetry(run, "drifting")


def _association_of_weights(run: Run, group: str) -> tuple[float, float]:
    """The covariance and the correlation of the weights of A and B, after the AB+ trials."""
    covariance = belief(run, group, "backward", 10, "covariance A B")
    variance_a = belief(run, group, "backward", 10, "variance A")
    variance_b = belief(run, group, "backward", 10, "variance B")
    return covariance, covariance / sqrt(variance_a * variance_b)


@claim("3.1")
def anticorrelation(run: Run) -> Checks:
    """AB+ leaves the weights anticorrelated, which gives the absent B a negative gain on A+.
    Drift makes them less strongly anticorrelated."""
    covariance, correlation = _association_of_weights(run, "iid")
    drifting_covariance, drifting_correlation = _association_of_weights(run, "drifting")
    yield below("correlation after AB+", correlation, 0)
    yield below("gain of B on the first A+", belief(run, "iid", "backward", 11, "gain B"), 0)
    yield above("correlation with drift, less without", drifting_correlation - correlation, 0)
    yield above("covariance with drift, less without", drifting_covariance - covariance, 0)


@claim("3.2", groups={"same": model("kalman"), "own": model("kalman", prior_variances={"C": 4})})
def kalman_cannot_highlight(run: Run) -> Checks:
    """Whatever the filter's parameters, A predicts just what BC does, and in the end nothing."""
    for group, prior in [("same", "equal"), ("own", "unequal")]:
        a = prediction(run, group, "highlighting", "A").value
        bc = prediction(run, group, "highlighting", "BC").value
        yield near(f"A less BC, with {prior} prior variances", a - bc, 0)
    yield near("A at the end", prediction(run, "same", "highlighting", "A").value, 0, digits=4)


@claim(
    "3.3",
    subjects=200,
    log="judgements",
    designs={"highlighting": HIGHLIGHTING},
    groups={jumps: model("jump_kalman", jumps=jumps) for jumps in ("together", "each")},
)
def exact_inference_does_not_highlight(run: Run) -> Checks:
    """Beliefs about change give recency, not highlighting: the authors found no exception."""
    yield no_highlighting(run, "together", when=" when weights jump together")
    yield no_highlighting(run, "each", when=" when each weight jumps by itself")


@claim("4.1")
def diagonal_filter(run: Run) -> Checks:
    """Dropping the covariances keeps forward blocking and ends backward blocking. It gives
    highlighting, as the rare cue stays uncertain, and the inverse base-rate effect."""
    yield blocks(run, "diagonal", "forward")
    yield no_backward_blocking(run, "diagonal")
    yield from highlights(run, "diagonal")
    a, b, c, variance_a, variance_c = (
        belief(run, "diagonal", "highlighting", 20, quantity)
        for quantity in ("weight A", "weight B", "weight C", "variance A", "variance C")
    )
    yield above("variance of C less that of A, after one block", variance_c - variance_a, 0)
    yield above("inverse base-rate effect", min(a, -b - c), SMALLEST_EFFECT)


@claim(
    "4.1",
    groups={"same": model("rescorla_wagner"), "own": model("rescorla_wagner", saliences={"C": 2})},
)
def delta_rule(run: Run) -> Checks:
    """With constant learning rates, even a cue's own, there is forward blocking but neither
    backward blocking nor highlighting."""
    yield blocks(run, "same", "forward")
    yield no_backward_blocking(run, "same")
    yield no_highlighting(run, "same", when=" with equal saliences")
    yield no_highlighting(run, "own", when=" when C is twice as salient")


@claim("4.2")
def mixture_blocks_forward(run: Run) -> Checks:
    """The EM mixture blocks forward, by sharing responsibility, and not backward."""
    yield blocks(run, "mixture", "forward")
    yield below("B's mixing proportion", belief(run, "mixture", "forward", 20, "mixing B"), 0.5)
    yield no_backward_blocking(run, "mixture")


@claim(
    "4.2",
    designs={
        "highlighting": HIGHLIGHTING,
        "first_block": [HIGHLIGHTING[0], "#A/#BC"],
        "long": ["75AB>(R)/25AC>(S)", "75AC>(S)/25AB>(R)", "#A/#BC"],
    },
    groups={"em": model("mixture_em")},
)
def mixture_highlights(run: Run) -> Checks:
    """The EM mixture highlights, as C's mixing proportion passes B's, and the effect persists.
    It has no inverse base-rate effect."""
    yield from highlights(run, "em")
    b, c = (belief(run, "em", "highlighting", 40, f"mixing {cue}") for cue in "BC")
    yield above("mixing proportion of C less that of B", c - b, 0)
    yield no_highlighting(run, "em", "first_block", " after one block")
    yield from highlights(run, "em", "long", " after five times the trials")


@claim(
    "5.1",
    subjects=400,
    log="judgements",
    shuffle="phase",
    groups={
        "rank_2": model("reduced_rank_kalman", admits="from_start"),
        "untold": model("reduced_rank_kalman"),
    },
    designs={
        **BLOCKING,
        "highlighting": HIGHLIGHTING,
        "shuffled": ["!" + phase for phase in HIGHLIGHTING],
    },
)
def reduced_rank_filter(run: Run) -> Checks:
    """A filter of rank 2 shows both backward blocking and highlighting."""
    yield from both_effects(run, "rank_2")
    yield from highlights(run, "rank_2", "shuffled", " with shuffled trials")
    yield from highlights(run, "untold", when=" if it is not told of cues to come")


def _pairs(count: int, revalued: bool) -> list[str]:
    """Backward blocking of several pairs at once, or its control."""
    pairs = ["AB", "CD", "EF", "GH"][:count]
    compounds = "!" + "/".join(f"10{pair}+" for pair in pairs)
    first_cues = "!" + "/".join(f"10{pair[0]}+" for pair in pairs)
    return [compounds, first_cues if revalued else "", "#B"]


@claim(
    "5.1",
    subjects=200,
    log="judgements",
    designs={
        f"{design} {count}": _pairs(count, design == "backward")
        for design in ("backward", "control")
        for count in (1, 2, 4)
    },
    groups={"full": model("kalman"), "rank_2": model("reduced_rank_kalman", admits="from_start")},
)
def rank_is_a_bottleneck(run: Run) -> Checks:
    """At a fixed rank, more of the full filter's revaluation is lost as cues are added."""
    shares = {}  # Of the full filter's backward blocking, by the number of pairs of cues.
    for count in (1, 2, 4):
        control = f"control {count}"
        backward = f"backward {count}"
        full = gap(run, "full", control, backward)
        reduced = prediction(run, "rank_2", control) - prediction(run, "rank_2", backward)
        shares[count] = Estimate(reduced.value / full, reduced.error / full)
    for fewer, more in [(1, 2), (2, 4)]:
        what = f"share kept with {2 * more} cues, less that with {2 * fewer}"
        change = shares[more] - shares[fewer]
        yield below(what, change.value, 0, change.error)


@claim("5.2")
def blended_filter(run: Run) -> Checks:
    """Shrinking the covariances allows both curtailed backward blocking and highlighting."""
    yield from both_effects(run, "blended")


@claim("5.2", groups={"both": model("arbitrated_kalman")})
def arbitrated_filters(run: Run) -> Checks:
    """Weighing the full filter against the diagonal gives backward blocking and highlighting."""
    yield from both_effects(run, "both")


@claim("2.2", groups={"logistic": model("logistic_kalman")})
def logistic_filter(run: Run) -> Checks:
    """A Gaussian outcome stands in for a binary one, so the account of blocking carries over."""
    yield blocks(run, "logistic", "forward")
    yield blocks(run, "logistic", "backward")
    yield asymmetry(run, "logistic")


@claim("6.2", groups={"ensemble": model("mixture_ensemble")})
def ensemble_mixture_revalues(run: Run) -> Checks:
    """Keeping distributions over the mixture's parameters restores retrospective revaluation."""
    yield blocks(run, "ensemble", "backward")


@claim(
    "6.2",
    designs={
        "forward": ["7A+", "7AB+", "#B"],
        "backward": ["7AB+", "7A+", "#B"],
        "control": ["7AB+", "#B"],
        "highlighting": ["7BA>(R)", "7AC>(S)", "#A/#BC"],
    },
    groups={"local": model("locally_bayesian"), "global": model("globally_bayesian")},
)
def locally_bayesian_learning(run: Run) -> Checks:
    """Kruschke's layers, each Bayesian by itself, give weakened backward blocking and
    highlighting. One posterior over the same network ignores order."""
    yield from both_effects(run, "local")
    yield near("asymmetry of the global model", gap(run, "global", "backward", "forward"), 0)
    yield no_highlighting(run, "global", when=" in the global model")


RIVALS = ["diagonal_kalman", "blended_kalman", "reduced_rank_kalman", "rescorla_wagner"]


@claim(
    "2.4",
    "drifting_world",
    groups={"learner": model("kalman")},
    sweep={"groups.learner.model": ["kalman", *RIVALS]},  # Its cells meet the same worlds.
)
def kalman_is_optimal(run: Run) -> Checks:
    """In a world that drifts as it assumes, no approximation tracks the weights as well."""
    kalman_errors, *errors_by_rival = (
        squared_errors(condition).collect()["error"].to_numpy() for condition in run.conditions
    )
    for rival, errors in zip(RIVALS, errors_by_rival, strict=True):
        excess = mean_of(errors - kalman_errors)
        yield above(f"extra squared error of {rival}", excess.value, 0, excess.error)
