"""What a group of people may have in a scenario."""

from ...agents.catalogue import baseline
from ...environments import InputError
from ...environments.graphs.hypotheses import ListedGraphs
from ...environments.lights import Lights
from ..storage.manifest import HUMAN
from .scenario import Group, Scenario

MAX_SETS = 5000
MAX_TRIALS = 500
MAX_CANDIDATES = 30
MODELS_KEYS = ("policy", "params", "params_from", "twins", "autonomous", "follower", "observer")


def placeholder_group(scenario: Scenario, name: str, *, people: bool) -> Group:
    """A group as it is planned. People are planned as a model that learns nothing."""
    key = f"groups.{name}"
    group = scenario.groups[name]
    task = scenario.task
    if not people:
        if group.model == HUMAN:
            raise InputError(
                f"{key}.model: people cannot be simulated. Let them play with `epicycle serve`, "
                f"or name a model for this run, as in --set {key}.model=bayes"
            )
        return group
    if group.model != HUMAN:
        raise InputError(
            f'{key}.model: in a study, every group needs model = "{HUMAN}". '
            "To yoke people to a model, run that model first and name its run in `follows`"
        )
    if not isinstance(task, Lights):
        raise InputError("task.kind: only the lights can be played in a browser")
    for models_key in MODELS_KEYS:
        if getattr(group, models_key):
            raise InputError(f"{key}.{models_key}: this key is for models, not for people")
    if (group.timing or scenario.timing).deadline is not None:
        raise InputError("timing.deadline: people take their own time; leave this key out")
    _check_size(task, group.subjects or scenario.subjects)
    return group.model_copy(update={"model": baseline(type(task))})


def _check_size(task: Lights, sets: int) -> None:
    spaces = (task.rules_of(problem).hypotheses for problem in task.problems)
    candidates = max(
        (space.count for space in spaces if isinstance(space, ListedGraphs)), default=0
    )
    for key, count, most in [
        ("subjects", sets, MAX_SETS),
        ("task.trials", task.max_trials or task.trials, MAX_TRIALS),
        ("task.hypotheses", candidates, MAX_CANDIDATES),
    ]:
        if count > most:
            raise InputError(f"{key}: a study may have up to {most:,}, not {count:,}")
