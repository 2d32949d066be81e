"""Which of a subject's answers count. `compare` and `contrast` both take them from here."""

import polars as pl

from ...environments.support.names import without_repeat_numbers
from ...scenarios.storage.run import ConditionLog
from .measure import Rows


def every_answer(part: ConditionLog) -> pl.LazyFrame:
    """The judgements, with a number as their `response`, and with any `phase`."""
    answers = part.scan("judgements").rename({"phase_name": "phase"}, strict=False)
    rated = answers.collect_schema()["response"].is_float()
    return answers if rated else answers.with_columns(response="value")


def counted_answers(part: ConditionLog, last_answers: Rows) -> pl.LazyFrame:
    """All the answers of a person, and only the last answers of a simulated subject."""
    if part.people:
        return every_answer(part)
    if not part.has_people:
        return last_answers(part)
    is_person = pl.col("role").is_in(part.human_roles)
    answers = [every_answer(part).filter(is_person), last_answers(part).filter(~is_person)]
    return pl.concat(answers, how="diagonal")


def last_probes(part: ConditionLog) -> pl.LazyFrame:
    """Each person's answers to a question in the last unbroken run of probes that asked it.

    A question that was never a probe has only its last answer.
    """
    trials = part.scan("events").select("file", "row", taught=True)
    answers = every_answer(part).join(trials, ["file", "row"], "left", maintain_order="left")
    is_probe = pl.col("taught").is_null()
    answers = answers.filter(is_probe | ~is_probe.any().over("problem", "question"))
    return answers.filter(pl.col("trial") == pl.max("trial").over(*part.episode_keys, "question"))


def phase_key(condition: ConditionLog) -> list[str]:
    """The column of `every_answer` that names the phase, if people's answers have one."""
    has_phases = "phase_name" in condition.scan("judgements").collect_schema()
    return ["phase"] if has_phases and condition.has_people else []


def problem_names(condition: ConditionLog) -> list[str]:
    """A condition's problems, of which one that was met several times counts once."""
    return list(dict.fromkeys(without_repeat_numbers(condition.problem_names).values()))


def by_problem_name(condition: ConditionLog, rows: pl.LazyFrame) -> pl.LazyFrame:
    """The rows with `problem` the same each time that it was met, so `chain#2` becomes `chain`."""
    names = without_repeat_numbers(condition.problem_names)
    repeats = {problem: name for problem, name in names.items() if problem != name}
    return rows.with_columns(pl.col("problem").replace(repeats)) if repeats else rows
