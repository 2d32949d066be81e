"""The conditioning task's settings."""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import Annotated, Any, ClassVar, Literal, Self

import polars as pl
from pydantic import BeforeValidator, Field, field_validator, model_validator

from ..abilities import TRUE_VALUE, ExtraColumns
from ..draws import Draws
from ..responses import Rating, Response
from ..support.errors import InputError, at, unknown
from ..support.parameters import Parameter
from ..support.text import composed
from ..task import Strict, Task
from .apparatus import Schedule, WorldSchedule
from .coding import WIDTH, Coding
from .design import Design
from .notation import MAX_VALUE, parse
from .responses import OutcomeChoice
from .rules import DELIVERY, ConditioningRules
from .stimuli import US
from .world import World

MAX_OUTCOMES = 100


def _phases(design: Any) -> Any:
    return design.split("|") if isinstance(design, str) else design


def _listed(contrasts: Any) -> Any:
    return [contrasts] if isinstance(contrasts, dict) else contrasts


class EffectContrast(Strict):
    higher: str | None = None
    """The prediction that the effect raises, as "design: question". By default, zero."""
    lower: str | None = None
    """The one that it lowers. By default, zero."""

    @property
    def terms(self) -> list[tuple[str, int]]:
        """Each prediction and its sign."""
        sides = [(self.higher, 1), (self.lower, -1)]
        return [(side, sign) for side, sign in sides if side is not None]


class Conditioning(Task):
    """Learn which cues predict an outcome, from any design of phases and trials."""

    kind: Literal["conditioning"] = "conditioning"
    designs: dict[str, Annotated[list[str], BeforeValidator(_phases)]] = Field(min_length=1)
    """The problems by name, each a list of phases: ["10A+", "!10AB+/10C-", "pause 60", "1#B"]."""
    outcomes: Any = {}
    """Outcomes besides US: { R = 1, S = -1 } on one scale, or ["R", "S"] predicted separately."""
    shuffle: Literal["miniblocks", "phase"] = "miniblocks"
    """What ! shuffles: each of the "miniblocks", or the whole "phase"."""
    respond: Literal["probes", "every_trial"] = "probes"
    """Whether subjects answer only at the "probes", or also before the outcome of "every_trial"."""
    durations: dict[str, Annotated[int, Field(ge=1, le=1000)]] = {}
    """For models with steps: how many a cue or an outcome lasts, as in { A = 4 }. By default a cue
    lasts 2 and an outcome 1."""
    gap: int = Field(0, ge=0, le=1000)
    """For models with steps: the empty steps at each > of a trial, and before a +."""
    serial: Literal["refuse", "merge"] = "refuse"
    """What models with no steps do with cues in sequence: "refuse" them, or "merge" them."""
    configural_cues: bool | list[str] = False
    """Whether each set of two or more cues has one more cue of its own; or in which designs."""
    similarity: dict[str, dict[str, Annotated[float, Field(ge=0, le=1)]]] = {}
    """How much cues resemble each other, from 0 to 1, as in { A = { B = 0.5 } }."""
    places: dict[str, float] = {}
    """Cues' places on a line. Their similarity falls with distance, by `similarity_width`."""
    unsuited: Literal["refuse", "skip"] = "refuse"
    """If a model cannot take a design: "refuse" the run, or "skip" that design for that group."""
    world: World | None = None
    """Draw outcomes from true weights that drift or jump. Its keys are prior_variance,
    noise_variance, drift_variance, hazard, jump_variance and jumps."""
    effects: dict[
        str, Annotated[list[EffectContrast], BeforeValidator(_listed), Field(min_length=1)]
    ] = {}
    """Effects for the report to measure: { higher = "control: B", lower = "blocking: B" }, or a
    list of such contrasts that must all hold."""

    analysis = "epicycle.analysis.tasks.conditioning.analysis:ANALYSIS"
    rules_type = ConditioningRules
    trial_columns: ClassVar = {
        "phase": pl.Int64,
        "cues": pl.String,
        "outcome": pl.String,
        "reward": pl.Float64,
    }
    examples: ClassVar = [
        {"designs": {"blocking": ["3A+", "pause 12", "!4AB+@0.75/2C-/2#B", "1#B/1#BC"]}},
        {"outcomes": ["R", "S"], "designs": {"base_rates": ["!6AB>(R)/2AC>(S)"]}},
    ]

    @field_validator("outcomes")
    @classmethod
    def _named(cls, outcomes: Any) -> Any:
        if not isinstance(outcomes, dict | list) or len(outcomes) > MAX_OUTCOMES:
            raise InputError(
                f"should be up to {MAX_OUTCOMES} names, as in ['R', 'S'] or {{ R = 1, S = -1 }}"
            )
        for name in outcomes:
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"{name!r} cannot be a name")
            value = outcomes[name] if isinstance(outcomes, dict) else 1
            if type(value) not in (int, float) or not abs(value) <= MAX_VALUE:
                raise InputError(f"{name} should be a number within ±{MAX_VALUE:,}, not {value!r}")
        names = [composed(name) for name in outcomes]
        if len(set(names)) < len(names):
            raise InputError("a name is listed twice")
        return (
            names
            if isinstance(outcomes, list)
            else dict(zip(names, outcomes.values(), strict=True))
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.world and self.outcomes:
            raise InputError("outcomes: the world supplies the one outcome; leave this key out")
        self._check_names()
        for name, contrasts in self.effects.items():
            with at(f"effects.{name}"):
                for contrast in contrasts:
                    if not contrast.terms:
                        raise InputError("a contrast needs a `higher`, a `lower` or both")
                    for prediction, _sign in contrast.terms:
                        self.locate(prediction)
        return self

    def _check_names(self) -> None:
        cues = next(iter(self.rules.values())).elsewhere  # Reading the designs checks them.
        resembling = [*self.similarity, *(cue for own in self.similarity.values() for cue in own)]
        for key, names, what, known in [
            ("similarity", resembling, "cue", cues),
            ("places", self.places, "cue", cues),
            ("configural_cues", self._configural, "design", list(self.designs)),
        ]:
            for name in sorted(set(names) - set(known)):
                raise InputError(f"{key}: {unknown(what, name, known)}")
        for name in sorted(self.durations.keys() - {*cues, *self.outcome_names, US}):
            raise InputError(
                f"durations: {unknown('cue or outcome', name, [*cues, *self.outcome_names])}"
            )
        for cue, others in self.similarity.items():
            for other, value in others.items():
                if other == cue or self.similarity.get(other, {}).get(cue, value) != value:
                    raise InputError(
                        f"similarity.{cue}.{other}: give one value for two different cues"
                    )

    @property
    def _configural(self) -> list[str]:
        if isinstance(self.configural_cues, list):
            return self.configural_cues
        return list(self.designs) if self.configural_cues else []

    @property
    def skips_unsuited(self) -> bool:
        return self.unsuited == "skip"

    @cached_property
    def subject_settings(self) -> dict[str, Parameter]:
        if not self.places:
            return {}
        span = max(self.places.values()) - min(self.places.values()) or 1
        meaning = "Standard deviation of the Gaussian that makes places into similarities"
        return {WIDTH: Parameter(1, 0, inf, meaning, above=True, fit=(span / 100, 2 * span))}

    @property
    def extra_columns(self) -> ExtraColumns:
        columns: ExtraColumns = {}
        if any(rules.deliveries[1:] for rules in self.rules.values()):
            columns["events"] = {DELIVERY: "text"}
        if self.world:
            columns["judgements"] = {TRUE_VALUE: "number"}
        return columns

    @property
    def problems(self) -> Sequence[str]:
        return list(self.designs)

    @property
    def separate(self) -> bool:
        """Whether several outcomes are each predicted, rather than one value on a scale."""
        return isinstance(self.outcomes, list) and len(self.outcomes) > 1

    @property
    def response(self) -> type[Response]:
        return OutcomeChoice if self.separate else Rating

    @property
    def outcome_names(self) -> tuple[str, ...]:
        return tuple(self._values or self.outcomes)

    @property
    def _values(self) -> dict[str, float] | None:
        """What each outcome is worth, if they are on one scale."""
        given = (
            self.outcomes if isinstance(self.outcomes, dict) else dict.fromkeys(self.outcomes, 1)
        )
        return None if self.separate else {US: 1.0, **given}

    @cached_property
    def parsed(self) -> dict[str, Design]:
        """Each design, with its phases and its graph."""
        values, names, designs = self._values, self.outcome_names, {}
        for name, texts in self.designs.items():
            phases = []
            for number, text in enumerate(texts, 1):
                with at(f"designs.{name}, phase {number}"):
                    phases.append(parse(text, names, separate=self.separate))
            with at(f"designs.{name}"):
                designs[name] = Design(tuple(phases), names, values, noisy=bool(self.world))
        return designs

    @cached_property
    def rules(self) -> dict[str, ConditioningRules]:
        shared = self.serial == "merge", self.similarity, self.places, self.durations, self.gap
        codings = {name: Coding(name in self._configural, *shared) for name in self.designs}
        cues: dict[str, None] = {}
        for name, design in self.parsed.items():
            with at(f"designs.{name}"):
                cues |= dict.fromkeys(design.cues_with(codings[name]))
        given = US in self.outcomes and isinstance(self.outcomes, dict)
        return {
            name: design.rules(codings[name], tuple(cues), self.trial_seconds, us_has_value=given)
            for name, design in self.parsed.items()
        }

    def asked(self, problem: str) -> dict[str, int]:
        """The questions that a design puts, each with the trials seen when it last does."""
        design, rules = self.parsed[problem], self.rules[problem]
        if not design.probes and self.respond == "probes":
            return dict.fromkeys(rules.questions, design.trials)
        last = sorted(design.last_probed.items(), key=lambda probe: probe[1])
        if self.respond == "every_trial":
            probed = set(map(frozenset, design.last_probed))
            shown = (kind.shown for kind in design.types if kind.shown)
            last += [(cues, design.trials) for cues in shown if frozenset(cues) not in probed]
        return {name: seen for cues, seen in last for name in rules.questions_about(cues)}

    def questions_asked(self, problem: str) -> Sequence[str]:
        return list(self.asked(problem))

    def effect_terms(self) -> dict[str, list[list[tuple[int, str, str]]]]:
        return {
            name: [[(sign, *self.locate(side)) for side, sign in own.terms] for own in contrasts]
            for name, contrasts in self.effects.items()
        }

    def locate(self, prediction: str) -> tuple[str, str]:
        """The design and the question in one side of a contrast."""
        problem, colon, question = (part.strip() for part in prediction.rpartition(":"))
        for name in self.designs:  # A cue's own name may have a colon.
            if problem not in self.designs and prediction.startswith(f"{name}:"):
                problem, question = name, prediction.removeprefix(f"{name}:").strip()
        question = composed(question)
        if not colon:
            raise InputError(
                f"cannot read {prediction!r}; write a design and a probe: 'control: B'"
            )
        if problem not in self.designs:
            raise unknown("design", problem, self.designs)
        if question not in self.asked(problem):
            raise unknown(f"probe of {problem}", question, self.asked(problem))
        return problem, question

    def rules_of(self, problem: str) -> ConditioningRules:
        return self.rules[problem]

    def apparatus(self, problem: str, draws: Draws) -> Schedule:
        design, rules = self.parsed[problem], self.rules[problem]
        how = {"whole": self.shuffle == "phase", "predicts": self.respond == "every_trial"}
        if self.world:
            return WorldSchedule(design, rules, draws, self.world, **how)
        return Schedule(design, rules, draws, **how)
