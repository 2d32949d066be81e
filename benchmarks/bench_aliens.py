"""The aliens, model by model: watching two structures, and zapping among eighteen."""

from harness import table, whole_run

from epicycle.agents import learners
from epicycle.agents.catalogue import serves
from epicycle.environments import InputError
from epicycle.environments.aliens import Aliens
from epicycle.scenarios import load


def rates(model):
    for bundled, block in [("population", "common_cause"), ("zapping", "chain_ABC")]:
        task = load(bundled).task.model_dump(exclude_unset=True) | {"blocks": [block]}
        scenario = {"task": task, "groups": {"timed": {"model": model}}}
        try:
            load(scenario)
        except InputError:
            yield from ("", "")
        else:
            yield from (whole_run(scenario | {"subjects": n}) for n in (100, 10_000))


def main():
    able = sorted(name for name, learner in learners().items() if serves(learner, Aliens))
    headings = ["Model", "Watching, 100", "10,000", "Zapping, 100", "10,000"]
    rows = ((model, *rates(model)) for model in able)
    table("Every learner of the aliens, in subject-trials per CPU second", headings, rows)
    print("\nEach has its own policy. A blank means that the model cannot do that task.")
