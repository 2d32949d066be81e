"""Sharing a fit among processes, saying how long it will take, and keeping what is finished."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...environments import InputError
from ...environments.support.errors import at
from ...environments.support.user_code import fingerprint
from ...scenarios.engine.model_errors import report_model_errors
from ...scenarios.execution.estimate import WORTH_SAYING, seconds_per_item, time_on_cores
from ...scenarios.execution.progress import Progress
from ...scenarios.execution.workers import WORTH_SHARING, cores, parallel_map
from ...scenarios.storage.fingerprint import digest, our_code
from ...scenarios.storage.outputs import FIT_PARTS
from ...scenarios.storage.run import Run
from ..measures.summaries import labelled
from ..saving import Outputs, output_folder
from .candidates import Candidate
from .histories import Histories
from .individual import fit_participants
from .likelihood import Likelihood
from .pooled import fit_population
from .results import Fitted, joined

CHUNK = 64  # The most participants in a job.
LONGEST_JOB = 20  # Seconds.


@dataclass(frozen=True)
class Method:
    pooled: bool = False
    covariates: tuple[str, ...] = ()
    held_out: bool = False
    starts: int | None = None
    by_group: bool = False  # Each group is a population of its own.

    def populations(self, conditions: Sequence[Histories]) -> Sequence[Sequence[Histories]]:
        return [[own] for own in conditions] if self.by_group else [conditions]


class Parts:
    """One model's finished work, as files named after the participants whom they cover."""

    def __init__(
        self, run: Run, rival: Candidate, conditions: Sequence[Histories], method: Method
    ) -> None:
        self.run, self.done = run, dict[range, Fitted]()
        if run.in_memory:
            return
        # Whatever could change the results changes their names.
        fitting = (path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py")))
        code = [our_code(), *fitting, *map(fingerprint, [type(run.task), *rival.spec.own_code])]
        described = [
            rival.name,
            rival.spec.describe(),
            rival.free,
            rival.solved,
            sorted(rival.by_default),
            rival.shift_terms,
            rival.target,
            method,
        ]
        answers = (own.judgements["place"].to_numpy().tobytes().hex() for own in conditions)
        self.name = f"fits/parts/{digest([*code, repr(described), run.identity, *answers])}"
        for path in sorted(output_folder(run).glob(f"{self.name}-*-*.estimates")):
            with suppress(ValueError, OSError, pl.exceptions.PolarsError):
                span = range(*map(int, path.stem.split("-")[1:]))
                if not any(map(self.has, span)):
                    self.done[span] = self._read(path)

    def has(self, participant: int) -> bool:
        return any(participant in span for span in self.done)

    def add(self, span: range, fitted: Fitted) -> None:
        self.done[span] = fitted
        if not self.run.in_memory:
            name = f"{self.name}-{span.start}-{span.stop}"
            with Outputs(self.run) as outputs:
                for table, rows in reversed(vars(fitted).items()):
                    rows.lazy().sink_parquet(outputs.draft(f"{name}.{table}", FIT_PARTS))
            self.done[span] = self._read(outputs.folder / name)

    def whole(self) -> Fitted:
        return joined([self.done[span] for span in sorted(self.done, key=min)])

    @staticmethod
    def _read(path: Path) -> Fitted:
        """Every table is read once, in case it is damaged, but the largest stays on the disk."""
        paths = {table.name: path.with_suffix(f".{table.name}") for table in fields(Fitted)}
        tables: dict[str, Any] = {
            name: pl.read_parquet(p.read_bytes()) for name, p in paths.items()
        }
        tables["latents"] = pl.scan_parquet(paths["latents"], glob=False)
        return Fitted(**tables)


def fit_all(
    run: Run,
    rivals: Sequence[Candidate],
    conditions: Sequence[Histories],
    method: Method,
    workers: int | None,
    scheduler: str | None,
) -> Fitted:
    """Each model's fit to everyone."""
    kept = [Parts(run, rival, conditions, method) for rival in rivals]
    people = sum(map(len, conditions))
    left = [people - sum(map(len, parts.done)) for parts in kept]
    own_code = users_classes(run, rivals)
    each = [
        _seconds(r, conditions[0], method, own_code) if n else 0
        for r, n in zip(rivals, left, strict=True)
    ]
    seconds, shared = float(np.dot(each, left)), 1 if workers == 1 else cores(workers)
    if seconds / shared > WORTH_SAYING and not scheduler:
        print(f"This needs roughly {time_on_cores(seconds, shared)}.", file=sys.stderr)
    if workers is None and not scheduler:
        workers = shared if seconds > WORTH_SHARING else None

    progress = Progress(seconds, "Fitting")

    def results(function: Callable[..., Any], jobs: list[Any], costs: list[float]) -> Iterator[Any]:
        with report_model_errors(list(own_code)):
            yield from parallel_map(
                function, jobs, costs, workers, own_code, scheduler, progress=progress
            )

    def in_order(function: Callable[..., Any], jobs: list[Any]) -> list[Any]:
        ended = dict(results(function, jobs, [0] * len(jobs)))
        return [ended[number] for number in range(len(jobs))]

    def pool(rival: Candidate, chunks: list[Histories]) -> Fitted:
        options = method.covariates, method.starts, method.held_out
        with report_model_errors(list(own_code)), at(rival.name):
            fitted = fit_population(rival, chunks, *options, in_order)
        if not method.by_group:
            return fitted
        first = chunks[0].participants.row(0, named=True)
        labels = {key: first[key] for key in run.conditions[0].labels}
        return replace(fitted, population=labelled(fitted.population, labels))

    slowest_first = sorted(zip(rivals, kept, each, strict=True), key=lambda own: -own[2])
    jobs, owners, costs = list[Any](), list[Parts](), list[float]()
    with progress:
        for rival, parts, cost in slowest_first:
            sharing = shared if cost * people > WORTH_SHARING / 2 else 1
            most = min(CHUNK, ceil(people / sharing))
            size = int(np.clip(LONGEST_JOB // max(cost, 1e-3), 1, most))
            for population in method.populations(conditions):
                chunks = [chunk for own in population for chunk in _unfinished(own, parts, size)]
                if chunks and method.pooled:
                    parts.add(_span(*chunks), pool(rival, chunks))
                    progress.advance(cost * sum(map(len, chunks)))
                else:
                    jobs += [(rival, chunk, method.starts, method.held_out) for chunk in chunks]
                    owners += [parts] * len(chunks)
                    costs += [cost * len(chunk) for chunk in chunks]
        for number, fitted in results(fit_participants, jobs, costs):
            owners[number].add(_span(jobs[number][1]), fitted)
    return joined([parts.whole() for parts in kept])


def users_classes(run: Run, rivals: Sequence[Candidate]) -> set[type]:
    """The models, policies and task that do not come with Epicycle."""
    return {model for rival in rivals for model in rival.spec.own_code} | run.own_task


def _span(*chunks: Histories) -> range:
    return range(chunks[0].first, chunks[-1].first + len(chunks[-1]))


def _unfinished(histories: Histories, parts: Parts, size: int) -> Iterator[Histories]:
    """Runs of participants who are yet to be fitted, of nearly equal lengths up to `size`."""
    left = np.array([not parts.has(histories.first + who) for who in range(len(histories))])
    edges = np.flatnonzero(np.diff(left, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in edges:
        for own in np.array_split(np.arange(start, stop), ceil((stop - start) / size)):
            yield histories.between(int(own[0]), int(own[-1]) + 1)


def _seconds(rival: Candidate, histories: Histories, method: Method, own_code: set[type]) -> float:
    """Roughly how long one participant takes, from the time of some evaluations for the first."""
    size = len(rival.searched)
    with suppress(InputError), report_model_errors(list(own_code)):
        likelihood = Likelihood(rival, histories.between(0, 1))

        def evaluate(cases: int) -> None:
            values = rival.middle(cases) | rival.in_cube(np.full((cases, size), 0.4))
            likelihood(np.zeros(cases, int), values)

        each, _ = seconds_per_item(evaluate, 4096, overheads=3)
        if likelihood.filtered.any():
            return each * (200_000 if method.pooled else 60_000 if size else 5000)
        search = 20 + size * (24 + (method.starts or 5) * 8 * (size + 6))
        sampling = 1000 * len(rival.free) if method.pooled or method.held_out else 0
        return each * (search + sampling) + (0.02 if sampling else 0)
    return 1
