"""What `design` found, in words and figures."""

from collections.abc import Iterator, Mapping
from typing import Any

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
from ..report.wording import counted, first_of, listed
from ..task_analysis import measure_of
from . import figures
from .assessing import ArmEvidence, is_yoked, rivals_of
from .evidence import shares_trials, simulated
from .priors import sobol_points
from .search import Scores
from .separation import confusion
from .shared_trials import answers
from .space import Space

Found = Mapping[str, Mapping[str | None, ArmEvidence]]  # By design and arm.
MOST_PROBLEMS = 3  # Whose predictions are drawn,
POINTS = 128  # and at how many points of each prior.


def design_headline(
    scenario: Scenario, table: pl.DataFrame, pairs: pl.DataFrame, tried: int
) -> str:
    if ARM in table:
        table = table.filter(pl.col(ARM).is_null())
        by_arm = pairs.drop_nulls(ARM)
        pairs = pairs.filter(pl.col(ARM).is_null())
    given = table.row(0, named=True)
    last = table.row(-1, named=True)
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
    text += _size_in_words(scenario, last, unit, each)
    if last.get("by_fit") is not None:
        text += (
            " Without the priors, a default fit of one subject prefers the true model to its "
            f"rivals and to the baselines about {last['by_fit']:.0%} of the time, and "
            f"{last['worst_by_fit']:.0%} for the rival that it misses most."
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


def _size_in_words(scenario: Scenario, row: Mapping[str, Any], unit: str, each: str) -> str:
    def size(count: int) -> str:
        people = count * people_in_a_unit(scenario)
        in_all = f" ({people:,} people in all)" if people > count else ""
        return f"{counted(count, unit)}{each}{in_all}"

    varied = row.get("if_varied")
    if row["subjects"]:
        text = f" To be right 95% of the time takes {size(row['subjects'])}."
        if varied and varied < row["subjects"]:
            text += (
                " That allows for everyone having the same unknown parameters; if people differ as "
                f"much as the priors do, {varied:,} would do."
            )
        return text
    if varied:
        return (
            f" If people differ as much as the priors do, it takes {size(varied)} to be right 95% "
            "of the time. If they all have the same unknown parameters, no study that was "
            "simulated was large enough."
        )
    return " No study that was simulated was large enough to be right 95% of the time."


def people_in_a_unit(scenario: Scenario, arm: str | None = None) -> int:
    """The people in one subject or yoked set of an arm or, by default, in one of each arm."""
    variants = [cell.scenario for cell in cells(scenario) if arm in (None, cell.labels.get(ARM))]
    return sum(len(next(iter(each.groups.values())).roles or [1]) for each in variants)


def _what_arms_add(pairs: pl.DataFrame) -> str:
    """The pairs that the first arm does not separate in kind, and a later arm does."""
    first, *others = pairs.partition_by(ARM)
    open_pairs = first.filter(pl.col("differ") != "in kind").select("rival", "other")
    text = ""
    for other in others:
        settled = other.filter(differ="in kind").join(open_pairs, ["rival", "other"], "semi")
        names = [f"“{a}” from “{b}”" for a, b in settled["rival", "other"].rows()]
        if names:
            arm = f"Unlike “{first[ARM][0]}”, the arm “{other[ARM][0]}”"
            text += f" {arm} separates {listed(names)} in kind."
    return text


REMARKS = {
    "not at all": "are identical.",
    "too little": "stay confused, with as many subjects as the simulation can speak for.",
    "only in size": "predict the same advantages in other sizes, so this rests on their priors.",
    "only in level": "differ in their scores and not in their advantages, so this rests on priors.",
    "only in spread": "differ only in how much scores vary, which rests on their priors.",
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
        tasks = {name: scenario.task for name, scenario in designs.items()}
        problems = max(len(task.problems) for task in tasks.values())
        text = "Your design, and the best that was found."
        if problems > space.items.most_drawn:
            text += f" Only {counted(space.items.most_drawn, 'problem')} of each can be drawn."
        yield Section("design-best", "", text, space.items.draw(tasks, given.seed))
    curves = {}
    matrices = {}
    for name, arms in found.items():
        for arm, evidence in arms.items():
            parts = [name if scores else "", arm or ("all arms" if given.arms else "")]
            label = ", ".join(filter(None, parts)) or "given"
            people = people_in_a_unit(designs[name], arm)
            curves[label] = figures.SizeCurves(people, evidence.accuracy_by_size())
            matrices[label] = confusion(evidence.evidence)
    yield Section("design-size", "", SIZES, figures.accuracy_curves(curves))
    text = (YOKED if is_yoked(given) else BOUNDS) + (CASES if "if_shared" in table else "")
    yield Section("design", "The numbers", text, table=table)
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
        variant = cell.scenario
        arm = cell.labels.get(ARM)
        run = arms[arm].run or simulated(variant, 200, "judgements")
        where = f", in the arm “{arm}”" if arm else ""
        text = f"The {name} design{where}. {view(run).task_in_words()}"
        if run.scored:
            accuracy = measure_of(run, "accuracy")
            figure = effects(comparisons(run.conditions, accuracy), accuracy)
        elif shares_trials(variant, rivals_of(variant)):
            table = _predicted(variant)
            figure = figures.predicted(table)
            text += f" {PREDICTED}{first_of(len(variant.task.problems), MOST_PROBLEMS, 'problems')}"
            text += first_of(table.n_unique(["problem", "question"]), figures.MOST_PANELS, "panels")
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


SIZES = (
    "How often a study names the true rival, when all its subjects are of one kind. A study's size "
    "counts every role, in every arm that it has."
)
CASES = (
    " A distribution among a rival's parameters may mean that people differ (“if varied”), or that "
    "all have one value that is not known (“if shared”). Subjects is enough in both cases."
)
BOUNDS = (
    "Accuracy is for one subject. Apart from the error of the simulation, it lies within the "
    "bounds shown. Bits is the information that one subject gives about the rivals. Error is the "
    "standard error of the simulation."
)
YOKED = (
    "Accuracy is for one yoked set in each arm, judged by the scores of all its members, and "
    "subjects counts such sets. The bounds are the 95% limits of the simulation, and error is its "
    "standard error. Bits is the information about the rivals."
)
CONFUSION = (
    "Each row is the true rival, and shows how often each rival is named (%). The table takes the "
    "rivals two at a time. “Too many” is more than the simulation can speak for."
)
PREDICTED = (
    "The figure shows one order of the trials. A mark is the median over a rival's prior, and its "
    "bar holds the middle 80%."
)
SEARCH = (
    "Each dot is a design, and the line is the best so far. A search flatters its winner a little, "
    "so the numbers above come from fresh subjects."
)
