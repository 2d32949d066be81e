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
from ...scenarios.storage.folder import new_manifest
from ...scenarios.storage.manifest import ARM, identity
from ...scenarios.storage.outputs import PLANS, OwnFiles
from ..fitting.candidates import Target
from ..fitting.comparison import compared
from ..fitting.fit import fit
from ..fitting.recovery import answers_logged, best_fitting
from ..fitting.store import fits
from ..measures.summaries import labelled
from ..report.page import write_page
from ..report.tables import in_notebook
from ..saving import Outputs
from .assessing import THOROUGH, Effort, assess, check_rivals, is_yoked, pairs, rivals_of, summaries
from .design_report import design_headline, design_sections
from .evidence import shares_trials, simulated
from .search import Scores, best_of, search, variant
from .space import Space

BEST, PAGE, SCORES = "best.toml", "design", "search.json"


@dataclass(frozen=True)
class DesignResult:
    table: pl.DataFrame  # A row for the `given` design and for any `best` one, in each arm.
    pairs: pl.DataFrame  # The same for each two rivals.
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
    """How often a scenario's design lets an ideal analyst name the group that a subject is from.

    The groups are the rivals, and their `params` are the priors. `accuracy` is for one subject or
    yoked set, and `subjects` is how many it takes to be right 95% of the time, both if people
    differ (`if_varied`) and if they all have one unknown value of each parameter (`if_shared`).

    With `[search]`, the best design that is found is written to `best.toml` in the folder `out`,
    beside `design.html`. The argument `subjects` sets how many of each rival are simulated.
    """
    scenario = load(scenario)
    check_rivals(scenario)
    check_workers(workers, None)
    if subjects is not None and not 4 <= subjects <= 10**6:
        raise InputError(f"subjects: should be from 4 to 1,000,000, not {subjects}")
    space = Space(scenario) if scenario.search else None
    folder = Path(mkdtemp(prefix="epicycle-") if out is None else out)
    for name in (f"{PAGE}.html", *((BEST, SCORES) if space else ())):
        OwnFiles(folder).refuse_if_in_the_way(name)
    conditions = plan(scenario)
    check_conditions(conditions)
    described = Run.of_tables(new_manifest(scenario, conditions), [])
    effort = THOROUGH
    if subjects is not None:
        effort = replace(effort, subjects=subjects, replayed=subjects, yoked_sets=subjects)

    designs = {"given": scenario}
    scores = Scores()
    if space:
        scores = _searched(scenario, space, Outputs(described, folder), workers)
        designs["best"] = variant(scenario, json.loads(best_of(scores)[0]))
    # A search flatters its winner, so every design is scored on fresh draws.
    fresh = {"seed": (scenario.seed + 1) % 2**63}
    found = {
        name: assess(each.model_copy(update=fresh), effort, workers)
        for name, each in designs.items()
    }
    tables = [labelled(summaries(found[name]), {"design": name}) for name in designs]
    table = pl.concat(tables, how="diagonal")
    each_two = pl.concat(
        labelled(pairs(scenario, found[name]), {"design": name}) for name in designs
    )
    if not scenario.arms:
        table = table.drop(ARM)
        each_two = each_two.drop(ARM)
    if space and not is_yoked(scenario):
        shares = pl.lit(
            pl.Series(_found_by_fit(designs["best"], effort, workers), dtype=pl.Float64)
        )
        best = pl.when(design="best")
        table = table.with_columns(
            by_fit=best.then(shares.mean()), worst_by_fit=best.then(shares.min())
        )
    headline = design_headline(designs.get("best", scenario), table, each_two, len(scores))
    sections = design_sections(designs, found, table, each_two, scores, space)
    page = write_page(described, PAGE, headline, sections, folder)
    return DesignResult(table, each_two, headline, page, folder / BEST if space else None)


def _searched(scenario: Scenario, space: Space, outputs: Outputs, workers: int | None) -> Scores:
    """The scores and the best design are saved as the search goes, so that it can be resumed."""
    ours, known = identity(outputs.run.manifest), Scores()
    with suppress(OSError, ValueError, KeyError):
        known = json.loads((outputs.folder / SCORES).read_bytes())[ours]
    earlier = dict(known)

    def keep(scores: Scores) -> None:
        if ranked := best_of(earlier | scores):
            with Outputs(outputs.run, outputs.folder) as saving:
                text = _as_toml(scenario, json.loads(ranked[0]))
                saving.draft(BEST, PLANS).write_text(text, "utf-8")
                saving.draft(SCORES, PLANS).write_text(json.dumps({ours: earlier | scores}))

    try:
        scores = search(scenario, space, known, workers, keep)
    except KeyboardInterrupt:
        if best_of(known):
            print(f"The best design so far is in {outputs.folder / BEST}.", file=sys.stderr)
        raise
    if not best_of(scores):
        with at("search: no design could be run; in the first"):
            assess(variant(scenario, json.loads(next(iter(scores)))), THOROUGH)
    return scores


def _as_toml(scenario: Scenario, changes: dict[str, Any]) -> str:
    best = variant(scenario, changes)
    tables = best.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"title"})
    tables["task"] = {"kind": best.task.kind} | {k: v for k, v in tables["task"].items() if v != {}}
    title = " ".join(f"The best design found for: {scenario.title or 'a scenario'}".split())
    return f"# {title}\n{tomlkit.dumps({key: own for key, own in tables.items() if own != {}})}"


def _found_by_fit(scenario: Scenario, effort: Effort, workers: int | None) -> list[float]:
    """Each rival's share of subjects whose true model `fit` names, knowing nothing of the priors.

    A subject whom a baseline fits best, or whom the fit leaves out, counts as a miss.
    """
    rivals = rivals_of(scenario)
    models = {
        name: label(spec.learner)
        + (f"/{'+'.join(map(label, spec.policies))}" if spec.policies else "")
        for name, spec in rivals.items()
    }
    if len(set(models.values())) < len(models) or scenario.arms:
        return []
    count = min(100 if shares_trials(scenario, rivals) else 20, effort.subjects)
    run = simulated(scenario, count, answers_logged(scenario, rivals.values()))
    # A user's class need not be found by its name from here.
    fitted = [
        spec.learner if spec.own_code and not spec.policies else models[name]
        for name, spec in rivals.items()
    ]
    target: Target = "both" if scenario.task.offers_choice else "judgements"
    try:
        fit(run, fitted, to=target, workers=workers)
    except InputError:  # There are too few answers for so many parameters.
        return []
    winners = best_fitting(compared(fits(run).estimates), ["group", "subject"], "bic")
    right = winners.filter(pl.col("model") == pl.col("group").replace_strict(models))
    return [float(right.filter(group=name)["share"].sum()) / count for name in models]
