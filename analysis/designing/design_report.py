"""What `design` found, in words and figures."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from ...scenarios.spec.cells import cells
from ...scenarios.spec.scenario import Scenario
from ...scenarios.storage.manifest import ARM
from ..fitting.recovery import answers_logged
from ..measures.comparison import comparisons
from ..report.plots.effects import effects
from ..report.view import Section
from ..report.views import view
from ..report.wording import counted, listed
from ..task_analysis import measure_of
from . import figures
from .assessing import ArmEvidence, is_yoked, rivals_of
from .evidence import shares_trials, simulated
from .priors import sobol_points
from .search import Scores
from .separation import accuracy_by_size, confusion
from .shared_trials import answers
from .space import Space

Found = Mapping[str, Mapping[str | None, ArmEvidence]]  # By design and arm.
MOST_PROBLEMS, POINTS = 3, 128  # Whose predictions are drawn.


def design_headline(
    scenario: Scenario, table: pl.DataFrame, pairs: pl.DataFrame, tried: int
) -> str:
    if ARM in table:
        table, by_arm = table.filter(pl.col(ARM).is_null()), pairs.drop_nulls(ARM)
        pairs = pairs.filter(pl.col(ARM).is_null())
    given, last = table.row(0, named=True), table.row(-1, named=True)
    pairs = pairs.filter(design=last["design"])
    unit = "yoked set" if is_yoked(scenario) else "subject"
    each = " in each arm" if scenario.arms else ""
    chance = f"{1 / len(scenario.groups):.0%}"
    if (pairs["differ"] == "not at all").all():
        return f"These rivals are identical, so any design names the true one by chance: {chance}."
    rate = f"names the true rival {last['accuracy']:.1%} of the time from one {unit}{each}"
    if tried:
        text = f"The best of {tried:,} designs {rate}, against {given['accuracy']:.1%} for yours."
    else:
        text = f"This design {rate}, where chance is {chance}."
    if last["subjects"]:
        text += f" To be right 95% of the time takes {counted(last['subjects'], unit)}{each}."
    if last.get("by_fit") is not None:
        text += (
            f" Without the priors, a default fit is right about {last['by_fit']:.0%} of the time, "
            f"and {last['worst_by_fit']:.0%} for the rival that it misses most."
        )
    for differ, words in REMARKS.items():
        names = [
            f"“{a}” and “{b}”" for a, b in pairs.filter(differ=differ)["rival", "other"].rows()
        ]
        if names:
            text += f" {'; '.join(names[:3])}{'; and more' if names[3:] else ''} {words}"
    if scenario.arms and is_yoked(scenario):
        text += _what_arms_add(by_arm.filter(design=last["design"]))
    return text


def _what_arms_add(pairs: pl.DataFrame) -> str:
    """The pairs that the first arm does not separate in kind, and a later arm does."""
    first, *others = pairs.partition_by(ARM)
    open_pairs = first.filter(pl.col("differ") != "in kind").select("rival", "other")
    text = ""
    for own in others:
        settled = own.filter(differ="in kind").join(open_pairs, ["rival", "other"], "semi")
        if names := [f"“{a}” from “{b}”" for a, b in settled["rival", "other"].rows()]:
            arm = f"Unlike “{first[ARM][0]}”, the arm “{own[ARM][0]}”"
            text += f" {arm} separates {listed(names)} in kind."
    return text


REMARKS = {
    "not at all": "are identical.",
    "too little": "stay confused, with as many subjects as the simulation can speak for.",
    "only in size": "differ only in the size of an effect, so that result rests on their priors.",
    "only in spread": "differ only in how much the effect varies, which rests on their priors.",
}


def design_sections(
    designs: Mapping[str, Scenario],
    found: Found,
    table: pl.DataFrame,
    pairs: pl.DataFrame,
    scores: Scores,
    space: Space | None,
) -> Iterator[Section]:
    given = designs["given"]
    if space and space.items.draw:
        drawn = space.items.draw({name: own.task for name, own in designs.items()}, given.seed)
        yield Section("design-best", "", "Your design, and the best that was found.", drawn)
    unit = "Yoked sets" if is_yoked(given) else "Subjects"
    arms = {
        ", ".join(filter(None, [name if scores else "", arm or ("all arms" if given.arms else "")]))
        or "given": own.evidence
        for name, each in found.items()
        for arm, own in each.items()
    }
    curves = {name: accuracy_by_size(evidence) for name, evidence in arms.items()}
    figure = figures.accuracy_curves(curves, f"{unit} in each arm" if given.arms else unit)
    yield Section("design-size", "", SIZES, figure)
    yield Section("design", "The numbers", YOKED if is_yoked(given) else BOUNDS, table=table)
    matrices = {name: confusion(evidence) for name, evidence in arms.items()}
    figure = figures.confusions(matrices, list(given.groups))
    yield Section("design-confusion", "Which rivals are confused?", CONFUSION, figure, pairs)
    for number, (name, scenario) in enumerate(designs.items()):
        heading = "" if number else "What each rival predicts"
        yield from _predictions(name, scenario, found[name], heading)
    if scores:
        values = np.array([np.nan if score is None else score for score in scores.values()])
        yield Section("design-search", "How the search went", SEARCH, figures.searched(values))


def _predictions(
    name: str, scenario: Scenario, arms: Mapping[str | None, ArmEvidence], heading: str
) -> Iterator[Section]:
    for number, cell in enumerate(cells(scenario)):
        own, arm = cell.scenario, cell.labels.get(ARM)
        run = arms[arm].run or simulated(own, 200, "judgements")
        where = f", in the arm “{arm}”" if arm else ""
        text = f"The {name} design{where}. {view(run).task_in_words()}"
        if run.scored:
            figure = effects(comparisons(run.conditions, measure_of(run, "accuracy")))
        elif shares_trials(own, rivals_of(own)):
            figure, text = figures.predicted(_predicted(own)), f"{text} {PREDICTED}"
        else:
            continue
        yield Section(f"design-{name}-{number + 1}", "" if number else heading, text, figure)


def _predicted(scenario: Scenario) -> pl.DataFrame:
    """Each answer of one order of trials, with the middle and the spread of each rival's prior."""
    rivals, frames = rivals_of(scenario), []
    scenario = scenario.model_copy(update={"log": answers_logged(scenario, rivals.values())})
    for problem in scenario.task.problems[:MOST_PROBLEMS]:
        questions = pl.Series(scenario.task.rules_of(problem).questions)
        for name, spec in rivals.items():
            points = sobol_points(spec, POINTS, scenario.seed)
            made = answers(scenario, spec, points, problem, np.arange(POINTS)[None])
            low, middle, high = np.quantile(made.reported[..., 0], [0.1, 0.5, 0.9], 1)
            asked = questions.gather(made.keys[:, 3] * made.reported.shape[2])
            columns = {"trial": made.keys[:, 1], "value": middle, "low": low, "high": high}
            frames.append(
                pl.DataFrame({"problem": problem, "rival": name, "question": asked, **columns})
            )
    return pl.concat(frames)


SIZES = "How often a study names the true rival, when all its subjects are of one kind."
BOUNDS = (
    "Accuracy is for one subject. Apart from the error of the simulation, it lies within the "
    "bounds shown. Bits is the information that one subject gives about the rivals. Error is the "
    "standard error of the simulation."
)
YOKED = (
    "Accuracy is for one yoked set in each arm. A row with no arm is for all the arms together. "
    "Its bounds are the 95% limits of the simulation. Bits is the information about the rivals."
)
CONFUSION = (
    "Each row is the true rival, and shows how often each rival is named (%). The table takes the "
    "rivals two at a time. A blank means more subjects than the simulation can speak for."
)
PREDICTED = (
    "The figure shows one order of the trials. A mark is the median over a rival's prior, and its "
    "bar holds the middle 80%."
)
SEARCH = (
    "Each dot is a design, and the line is the best so far. A search flatters its winner a little, "
    "so the numbers above come from fresh subjects."
)
