"""The map: which of a file's columns hold what, what their codes mean, and which rows count."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ...environments import InputError, Task
from ...environments.catalogue import task_type
from ...environments.support.errors import at, unknown
from ...environments.task import Strict
from ...scenarios.spec.loading import read
from ...scenarios.spec.scenario import Contrast, checked
from ...scenarios.storage.manifest import ScaleRecord

BUNDLED = Path(__file__).with_name("maps")
MapSource = str | PathLike[str] | Mapping[str, Any]
Value = str | int | float | bool
Values = list[Value] | Value


@dataclass(frozen=True)
class ColumnSource:
    """Where one of our columns is in a file."""

    column: str
    key: str | None = None  # Within the JSON of each cell.
    prefix: str | None = None  # Goes before each name, to tell it from another column's.
    separator: str | None = None  # Between the names in a cell.


class Map(Strict):
    title: str = ""
    """The heading of the report. By default, the comment on the file's first line."""
    task: dict[str, Any]
    """The same as in a scenario, but without whatever the data show."""
    columns: dict[str, Any] = Field(min_length=1)
    """For each thing that we read, the file's column. { column = "response", key = "Q0" } reads
    one key of the JSON in a cell, and { column = "cs", separator = "+" } splits names at a mark.
    { column = "room", prefix = "room " } puts some text before each value."""
    covariates: list[str] = []
    """Columns with a fact about each participant, such as age, or about each of their problems,
    such as its condition. No other column is ever copied."""
    codes: dict[str, dict[Annotated[str, BeforeValidator(str)], str | int | float]] = {}
    """For each thing that we read, what the file's values mean. The code "" is an empty cell."""
    otherwise: dict[str, str | int | float] = {}
    """For each thing that we read, what any value with no code stands for. By default, itself."""
    missing: list[str | int | float] | None = None
    """Codes that stand for no value in answers, response times and covariates, such as [-99]."""
    keep: dict[str, Values] = {}
    """Keep only the rows in which a column has one of these values, as in { block = [1, 2] }. With
    true in place of a list, keep those in which it is filled in and does not say false."""
    drop: dict[str, Values] = {}
    """Leave out some rows. They are named in the same way as for `keep`."""
    answers: dict[str, Values] = {}
    """Count the answers only of rows whose column has one of these values. The rest still teach."""
    phases: list[str | int] = []
    """The phases in their order. It is needed only if nothing in the data shows that order."""
    time_unit: Literal["s", "ms"] = "s"
    """The unit of the columns `time` and `rt`."""
    encoding: str | None = None
    """How text files are encoded, such as "shift_jis" or "cp1251". It is needed unless they are
    Unicode, or were saved by Windows in a western European language."""
    scale: Any = None
    """The two ends of the rating scale, as in [1, 7]. One number, such as 100, is the rating for a
    full outcome on a scale that may also be negative. Leave it out for a measure that has its own
    units, such as microsiemens."""
    step: float | None = Field(None, ge=0)
    """The distance between neighbouring points of a scale with two ends, or 0 if it has no steps.
    By default it is read from the data."""
    pools: dict[str, list[str]] = {}
    """Questions to report together, by name, such as the copies of one test item."""
    contrasts: dict[str, Contrast] = {}
    """Differences to test, by name, as in a scenario."""
    folder: Path = Field(default_factory=Path.cwd, exclude=True)

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            "text".encode(encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f'{encoding!r} is not an encoding, such as "shift_jis"') from None
        return encoding

    @field_validator("scale")
    @classmethod
    def _check_scale(cls, scale: Any) -> Any:
        match scale:
            case None:
                return scale
            case int() | float() if 0 < scale < inf:
                return scale
            case [int() | float() as zero, int() | float() as one] if 0 < abs(one - zero) < inf:
                return scale
        raise InputError(f"should be a number above 0, or two numbers as in [1, 7], not {scale!r}")

    @model_validator(mode="after")
    def _check_step(self) -> Self:
        if not self.step:
            return self
        if not isinstance(self.scale, list):
            raise InputError("step: needs a scale with two ends, as in scale = [1, 7]")
        steps = abs(self.scale[1] - self.scale[0]) / self.step
        if abs(steps - round(steps)) > 1e-6:
            raise InputError(f"step: no whole number of steps of {self.step:g} spans the scale")
        return self

    @property
    def scale_record(self) -> ScaleRecord:
        """The rating scale as the manifest stores it, with its step as a share of its length."""
        if not isinstance(self.scale, list):
            return {"stated": self.scale is not None, "has_ends": False, "step": 0.0}
        length = abs(self.scale[1] - self.scale[0])
        step = None if self.step is None else self.step / length
        return {"stated": True, "has_ends": True, "step": step}

    @cached_property
    def sources(self) -> dict[str, ColumnSource]:
        """Where each column is in a file, by our name for it.

        Columns that serve one name together are numbered: `cues 0`, `cues 1`.
        """
        sources: dict[str, ColumnSource] = {}
        for name, entry in self.columns.items():
            lists_names = isinstance(entry, dict) and list(entry) == ["names"]
            parts = entry["names"] if lists_names else entry
            if isinstance(parts, list) and parts:
                for number, part in enumerate(parts):
                    sources[f"{name} {number}"] = _column_source(name, part)
            else:
                sources[name] = _column_source(name, entry)
        for column in self.covariates:
            sources[f"covariates {column}"] = ColumnSource(column)
        return sources

    @cached_property
    def task_type(self) -> type[Task]:
        """The task's class. A user's task may be beside the map, or in the current folder."""
        with at("the map's task"):
            return task_type(self.task, self.folder)

    def checked_task(self, **inferred: Any) -> Task:
        """The map's task, with the settings that were inferred from the data."""
        return checked(self.task_type, {**self.task, **inferred}, "the map's task.")

    @property
    def file_columns(self) -> list[str]:
        """Every column that a file must have."""
        mapped_columns = (source.column for source in self.sources.values())
        return list(dict.fromkeys([*mapped_columns, *self.keep, *self.drop, *self.answers]))


def _column_source(name: str, entry: Any) -> ColumnSource:
    """One entry of the map's [columns], which is a column's name or a table that has one."""
    table = entry if isinstance(entry, dict) else {"column": entry}
    has_valid_keys = "column" in table and set(table) <= {"column", "key", "separator", "prefix"}
    if not has_valid_keys or not all(isinstance(value, str) for value in table.values()):
        raise InputError(f"the map's columns.{name}: should be the name of a column, not {entry!r}")
    return ColumnSource(**table)


def load_map(source: MapSource) -> Map:
    """A map from a TOML file, the name of a bundled one, or a dict."""
    if isinstance(source, Mapping):
        return checked(Map, source)
    path = Path(source)
    bundled = {file.stem: file for file in sorted(BUNDLED.glob("*.toml"))}
    if not path.is_file():
        if path.suffix:
            raise InputError(f"{source}: there is no such file")
        if str(source) not in bundled:
            raise unknown("map", str(source), bundled)
        path = bundled[str(source)]
    with at(source):
        return checked(Map, {**read(path), "folder": path.resolve().parent})
