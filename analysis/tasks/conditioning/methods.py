"""A conditioning experiment as people really went through it, in words."""

import polars as pl

from ....environments.support.names import natural
from ....scenarios.storage.run import ConditionLog, Run
from ...measures.answers import problem_names
from ...report.facts import Span, problems_in_words, span_of, trials_in
from ...report.wording import counted, listed
from .measures import task_of


def conditioning_in_words(run: Run) -> str:
    """The designs of an import are only averages over people, so this is read from the log."""
    conditions = run.conditions
    task = task_of(conditions[0])
    cues = sorted({cue for rules in task.rules.values() for cue in rules.cues}, key=natural)
    outcomes = list(
        dict.fromkeys(name for design in task.parsed.values() for name in design.outcomes)
    )
    text = (
        f"Participants learnt about {counted(len(cues), 'cue')} ({listed(cues, 20)}) and "
        f"{counted(len(outcomes), 'outcome')} ({listed(outcomes, 12)}). Each met "
        f"{problems_in_words(conditions, problem_names(conditions[0]))}. A problem had "
        f"{trials_in(conditions).of('trial')} with feedback"
    )
    answers = span_of([_answer_counts(condition) for condition in conditions], "answer_order")
    if task.separate:
        noun = "choice"
    elif run.scale is not None and run.scale["stated"]:
        noun = "rating"
    else:
        noun = "response"
    text += f", and a participant gave {(answers or Span(0, 0)).of(noun)} in it."
    if "phase_name" in run.extra_columns.get("judgements", ()):
        phase_names = [run.scan(table).select("phase_name") for table in ("events", "judgements")]
        phases = (
            pl.concat(phase_names).unique(maintain_order=True).collect()["phase_name"].to_list()
        )
        text += f" The data name {counted(len(phases), 'phase')} ({listed(phases, 12)})."
    return text


def _answer_counts(condition: ConditionLog) -> pl.LazyFrame:
    """The last `answer_order` of each participant on each problem, or 0 if they gave no answer."""
    keys = condition.episode_keys
    episodes = condition.scan("problems").select(keys)
    answers = episodes.join(condition.scan("judgements"), keys, "left")
    return answers.group_by(keys).agg(pl.max("answer_order").fill_null(0))
