"""How well a design tells a scenario's groups apart, and the search for a better one."""

import json
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl
import tomlkit

from ...agents.catalogue import label
from ...environments import InputError
from ...environments.support.errors import at
from ...scenarios import Run, Scenario, load
from ...scenarios.contract.checking import check_conditions
from ...scenarios.execution.workers import check_workers
from ...scenarios.spec.loading import Source
from ...scenarios.spec.plan import plan
from ...scenarios.spec.role_spec import RoleSpec
from ...scenarios.storage.folder import new_manifest
from ...scenarios.storage.manifest import ARM, identity
from ...scenarios.storage.outputs import PLANS, OutputRecord
from ..fitting.comparison import comparable_estimates
from ..fitting.fit import fit
from ..fitting.recovery import best_fitting, log_level_for_fit
from ..fitting.store import fits
from ..measures.summaries import with_labels
from ..report.page import write_page
from ..report.tables import in_notebook
from ..saving import Outputs
from .design_report import design_headline, design_sections
from .design_tables import accuracy_table, pairwise_table
from .discriminability import THOROUGH, Assessment, Effort, assess
from .evidence import fit_target
from .rivals import can_share_trials, check_rivals, is_yoked, rivals_of, simulate_rivals
from .search import DesignScores, changed_design, ranked_designs, search
from .space import Space

PAGE_NAME = "design"
BEST_FILE = "best.toml"
SCORES_FILE = "search.json"


@dataclass(frozen=True)
class DesignResult:
    table: pl.DataFrame  # A row for the `given` design and for any `best` one, in each arm.
    pairs: pl.DataFrame  # A row for each two rivals, in each design and arm.
    headline: str
    page: Path
    best: Path | None  # The scenario that the search found.

    def _repr_html_(self) -> str:
        return in_notebook(self.headline, self.table, self.pairs)


def design(
    scenario: Source,
    out: str | PathLike[str] | None = None,
    *,
    subjects: int | None = None,
    workers: int | None = None,
) -> DesignResult:
    """How often a scenario's design lets an analyst name the group that a subject is from.

    The groups are the rivals, and their `params` are the priors, which the analyst knows. A subject
    is judged by all its answers and any moves, and a yoked set only by how well each member scores
    on the task. `accuracy`, the chance of naming the true rival, is for one subject or yoked set,
    and `subjects` is how many it takes to be right 95% of the time, both if people differ
    (`if_varied`) and if they all have one unknown value of each parameter (`if_shared`).

    With `[search]`, the best design that is found is written to `best.toml` in the folder `out`,
    beside `design.html`. The argument `subjects` is the most of each rival that are simulated.
    Costly models may get fewer.
    """
    scenario = load(scenario)
    check_rivals(scenario)
    check_workers(workers, None)
    if subjects is not None and not 4 <= subjects <= 10**6:
        raise InputError(f"subjects: should be from 4 to 1,000,000, not {subjects}")
    space = Space(scenario) if scenario.search else None
    folder = Path(mkdtemp(prefix="epicycle-") if out is None else out)
    search_files = (BEST_FILE, SCORES_FILE) if space else ()
    for name in (f"{PAGE_NAME}.html", *search_files):
        OutputRecord(folder).refuse_if_in_the_way(name)
    conditions = plan(scenario)
    check_conditions(conditions)
    empty_run = Run.of_tables(new_manifest(scenario, conditions), [])  # Describes the scenario.
    effort = _effort(subjects)

    designs = {"given": scenario}
    scores = DesignScores()
    if space:
        scores = _search_and_save(scenario, space, Outputs(empty_run, folder), workers)
        designs["best"] = changed_design(scenario, json.loads(ranked_designs(scores)[0]))
    # The winner's score is biased upwards by selection, so all are assessed with a new seed.
    new_seed = {"seed": (scenario.seed + 1) % 2**63}
    assessments = {
        name: assess(variant.model_copy(update=new_seed), effort, workers)
        for name, variant in designs.items()
    }
    table, pairs = _tables(designs, assessments)
    if space and not is_yoked(scenario):
        table = _with_recovery_rates(table, _recovery_rates(designs["best"], effort, workers))
    headline = design_headline(designs.get("best", scenario), table, pairs, len(scores))
    sections = design_sections(designs, assessments, table, pairs, scores, space)
    page = write_page(empty_run, PAGE_NAME, headline, sections, folder)
    return DesignResult(table, pairs, headline, page, folder / BEST_FILE if space else None)


def _effort(subjects: int | None) -> Effort:
    if subjects is None:
        return THOROUGH
    return replace(
        THOROUGH, shared_trial_subjects=subjects, replayed_subjects=subjects, yoked_sets=subjects
    )


def _tables(
    designs: dict[str, Scenario], assessments: dict[str, Assessment]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table of all the rivals and that of each two, with the rows of every design."""
    tables = []
    pairwise_tables = []
    for name, assessment in assessments.items():
        tables.append(with_labels(accuracy_table(assessment), {"design": name}))
        pairs = pairwise_table(designs[name], assessment)
        pairwise_tables.append(with_labels(pairs, {"design": name}))
    table = pl.concat(tables, how="diagonal")
    pairs = pl.concat(pairwise_tables)
    if designs["given"].arms:
        return table, pairs
    return table.drop(ARM), pairs.drop(ARM)


def _search_and_save(
    scenario: Scenario, space: Space, outputs: Outputs, workers: int | None
) -> DesignScores:
    """Search, and save the scores and the best design on the way, so that it can be resumed.

    Saved scores are used only if the scenario, the models' code and the versions are the same.
    """
    scenario_identity = identity(outputs.run.manifest)
    cache = DesignScores()
    with suppress(OSError, ValueError, KeyError):
        cache = json.loads((outputs.folder / SCORES_FILE).read_bytes())[scenario_identity]
    earlier_scores = dict(cache)

    def save(scores: DesignScores) -> None:
        all_scores = earlier_scores | scores
        ranking = ranked_designs(all_scores)
        if not ranking:
            return
        with Outputs(outputs.run, outputs.folder) as files:
            text = _as_toml(scenario, json.loads(ranking[0]))
            files.draft(BEST_FILE, PLANS).write_text(text, "utf-8")
            files.draft(SCORES_FILE, PLANS).write_text(json.dumps({scenario_identity: all_scores}))

    try:
        scores = search(scenario, space, cache, workers, save)
    except KeyboardInterrupt:
        if ranked_designs(cache):
            print(f"The best design so far is in {outputs.folder / BEST_FILE}.", file=sys.stderr)
        raise
    if not ranked_designs(scores):
        # The search hid each design's error, so the first design is run again to raise it.
        with at("search: no design could be run; in the first"):
            first_changes = json.loads(next(iter(scores)))
            assess(changed_design(scenario, first_changes), THOROUGH)
    return scores


def _as_toml(scenario: Scenario, changes: dict[str, Any]) -> str:
    best = changed_design(scenario, changes)
    tables = best.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"title"})
    tables["task"] = {"kind": best.task.kind} | _without_empty_tables(tables["task"])
    title = " ".join(f"The best design found for: {scenario.title or 'a scenario'}".split())
    return f"# {title}\n{tomlkit.dumps(_without_empty_tables(tables))}"


def _without_empty_tables(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value != {}}


def _with_recovery_rates(table: pl.DataFrame, rates: list[float]) -> pl.DataFrame:
    """The table with the mean rate and the lowest, in the best design's row."""
    rate = pl.lit(pl.Series(rates, dtype=pl.Float64))
    when_best = pl.when(design="best")
    return table.with_columns(
        by_fit=when_best.then(rate.mean()), worst_by_fit=when_best.then(rate.min())
    )


def _recovery_rates(scenario: Scenario, effort: Effort, workers: int | None) -> list[float]:
    """Each rival's share of subjects whose true model has the lowest BIC in a default `fit`.

    The fit knows nothing of the priors. A subject whom a baseline fits best, or whom the fit leaves
    out, counts as a miss. The list is empty where such a fit cannot be made.
    """
    rivals = rivals_of(scenario)
    model_names = {name: _model_name(spec) for name, spec in rivals.items()}
    if len(set(model_names.values())) < len(model_names) or scenario.arms:
        return []
    most_subjects = 100 if can_share_trials(scenario, rivals) else 20
    subject_count = min(most_subjects, effort.shared_trial_subjects)
    run = simulate_rivals(scenario, subject_count, log_level_for_fit(scenario, rivals.values()))
    # A user's model is passed as a class, since its name may not be found from here.
    models = [
        spec.learner if spec.user_classes and not spec.policies else model_names[name]
        for name, spec in rivals.items()
    ]
    try:
        fit(run, models, to=fit_target(scenario), workers=workers)
    except InputError:  # There are too few answers for so many parameters.
        return []
    winners = best_fitting(comparable_estimates(fits(run).estimates), ["group", "subject"], "bic")
    correct = winners.filter(pl.col("model") == pl.col("group").replace_strict(model_names))
    return [float(correct.filter(group=name)["share"].sum()) / subject_count for name in rivals]


def _model_name(spec: RoleSpec) -> str:
    """The name that `fit` knows a model by, such as `bayes` or `bayes/random`."""
    if not spec.policies:
        return label(spec.learner)
    policies = "+".join(map(label, spec.policies))
    return f"{label(spec.learner)}/{policies}"
