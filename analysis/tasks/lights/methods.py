"""The lights game as it was played, in words."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

from ....environments.graphs.hypotheses import AcyclicGraphs, AllGraphs
from ....environments.lights import Lights, LightsRules
from ....environments.support.names import without_repeat_numbers
from ....scenarios.storage.run import ConditionLog
from ...measures.summaries import in_order
from ...report.facts import Span, problems_in_words, span_in_problems, trials_in
from ...report.wording import counted

UNLISTED = {AllGraphs: "any graph", AcyclicGraphs: "any acyclic graph"}


def lights_in_words(conditions: Sequence[ConditionLog]) -> str:
    """Where conditions differ, each fact is given as the range over all of them."""
    all_rules = list(
        dict.fromkeys(
            cast(Lights, condition.task).rules_of(problem)
            for condition in conditions
            for problem in condition.problem_names
        )
    )
    lights = Span.over(len(rules.names) for rules in all_rules)
    unstated = conditions[0].unstated
    return " ".join(
        [
            f"Subjects played the lights game with {lights.of('light')}.",
            f"Each met {problems_in_words(conditions, _structures(conditions))}.",
            f"A problem had {trials_in(conditions).of('trial')}.",
            _possible_graphs(all_rules, stated="hypotheses" not in unstated),
            _moves(all_rules, stated=not {"pushes", "covers"} <= set(unstated)),
            *_rates(conditions),
            *_announcing(conditions),
        ]
    )


def _structures(conditions: Sequence[ConditionLog]) -> list[str]:
    """Each problem's name, with its true graph if that was the same for everyone."""
    graphs: dict[str, set[str | None]] = {}
    for condition in conditions:
        names = without_repeat_numbers(condition.problem_names)
        pairs = condition.scan("problems").select("problem", "structure").unique().collect()
        for problem, structure in in_order(pairs, problem=condition.problem_names).iter_rows():
            graphs.setdefault(names[problem], set()).add(structure)
    texts = []
    for name, structures in graphs.items():
        if None in structures:
            texts.append(name)
        elif len(structures) > 1:
            texts.append(f"{name}: one of {len(structures):,} graphs")
        else:
            texts.append(f"{name}: {structures.pop() or 'no edges'}")
    return texts


def _possible_graphs(all_rules: Sequence[LightsRules], *, stated: bool) -> str:
    kinds = {type(rules.hypotheses) for rules in all_rules}
    counts = [
        rules.hypotheses.count
        for rules in all_rules
        if not isinstance(rules.hypotheses, AllGraphs | AcyclicGraphs)
    ]
    options = [words for kind, words in UNLISTED.items() if kind in kinds]
    if counts:
        options.append(f"one of {Span.over(counts).of('candidate')}")
    if AllGraphs in kinds and not stated:
        return f"The analysis allowed the true graph to be {' or '.join(options)}."
    return f"The true graph could be {' or '.join(options)}."


def _moves(all_rules: Sequence[LightsRules], *, stated: bool) -> str:
    def span(allowed: Callable[[LightsRules], range]) -> Span:
        fewest = min(min(allowed(rules)) for rules in all_rules)
        most = max(min(max(allowed(rules)), len(rules.names)) for rules in all_rules)
        return Span(fewest, most)

    pushes = span(lambda rules: rules.pushes)
    covers = span(lambda rules: rules.covers)
    covered = str(covers) if covers.high else "none"
    if stated:
        return f"A move could push {pushes.of('light')} and cover {covered}."
    return f"The moves that were made pushed {pushes.of('light')} and covered {covered}."


def _rates(conditions: Sequence[ConditionLog]) -> Iterator[str]:
    reliability = span_in_problems(conditions, "reliability")
    background = span_in_problems(conditions, "background") or Span(0, 0)
    if reliability is None:
        yield "The reliability of the sensors was not stated."
    elif reliability.low == 1:
        yield "A sensor always worked."
    else:
        yield f"A sensor worked with probability {reliability}."
    edges_with_reliability = {
        edge
        for condition in conditions
        for structure in cast(Lights, condition.task).structures.values()
        for edge in str(structure).split()
        if ">" in edge and ":" in edge
    }
    if edges_with_reliability:
        sensors = counted(len(edges_with_reliability), "sensor")
        yield f"The graphs give {sensors} another reliability."
    if "background" in conditions[0].unstated:
        yield "The analysis took it that no light came on by itself."
    elif background.high == 0:
        yield "No light came on by itself."
    else:
        yield f"A light came on by itself with probability {background}."


def _announcing(conditions: Sequence[ConditionLog]) -> Iterator[str]:
    announces = {cast(Lights, condition.task).announce for condition in conditions}
    if True in announces:
        where = "In some conditions, leaders" if False in announces else "Leaders"
        yield f"{where} could say which edge they were testing."
