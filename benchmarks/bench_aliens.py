"""The aliens, model by model: watching two structures, and zapping among eighteen."""

from harness import table, whole_run

from epicycle.agents import learners
from epicycle.agents.catalogue import serves
from epicycle.environments import InputError
from epicycle.environments.aliens import Aliens
from epicycle.scenarios import load


def rates(model):
    """The speed of a small and a large run of each task, or blanks if the model cannot do it."""
    for bundled, block in [("population", "common_cause"), ("zapping", "chain_ABC")]:
        task = load(bundled).task.model_dump(exclude_unset=True) | {"blocks": [block]}
        scenario = {"task": task, "groups": {"timed": {"model": model}}}
        try:
            load(scenario)
        except InputError:
            yield from ("", "")
        else:
            for subjects in (100, 10_000):
                yield whole_run(scenario | {"subjects": subjects})


def main():
    models = sorted(name for name, learner in learners().items() if serves(learner, Aliens))
    headings = ["Model", "Watching, 100", "10,000", "Zapping, 100", "10,000"]
    rows = ((model, *rates(model)) for model in models)
    table("Every learner of the aliens, in subject-trials per CPU second", headings, rows)
    print("\nEach has its own policy. A blank means that the model cannot do that task.")
