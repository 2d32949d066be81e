"""The models against the values of other programs, trial by trial."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from conditioning_helpers import course, scenario, tables
from scipy.special import softmax

from epicycle.environments import Draws
from epicycle.scenarios import load
from epicycle.scenarios.spec.plan import plan

FILES = [
    "calmr_td",
    "gershman_kalman_td",
    "calmr_heidi",
    "calmr_comparator",
    "palms_attention",
    "george_pearce",
    "catlearn_exit",
    "gershman_latent_cause",
    "poelstra_van_hamme",
]


def scenario_of(model, rows):
    """A reference file's parameters as a scenario."""
    task = {}
    params = {}
    phases = rows.filter(parameter="phases")["value"].item().split("|")
    for name, stimulus, text in rows.select("parameter", "stimulus", "value").rows():
        value = text if text[0].isalpha() or name == "phases" else float(text)
        if name.startswith("phase") and "." in name:
            setting = {"US": "lambda", "rate": "beta"}[name[7:]]
            phases[int(name[5]) - 1] = f"{setting}={value}/{phases[int(name[5]) - 1]}"
        elif name == "US":
            task["outcomes"] = {"US": value}
        elif name == "duration":
            task.setdefault("durations", {})[stimulus] = int(value)
        elif name == "gap":
            task[name] = int(value)
        elif name == "configural_cues":
            task[name] = text.lower() in ("true", "1")
        elif stimulus:
            params.setdefault(f"{name}s", {})[stimulus] = value
        elif name != "phases":
            params[name] = value
    if model == "exit":
        task["outcomes"] = ["R", "S"]
    # A cue that the file's designs share may be missing from this one.
    return scenario({"d": phases, "others": "ABCXY"}, model, params, **task)


def history(source):
    """Each trial, probes included: its compound, and the learner before and after it."""
    (condition,) = plan(load(source))
    draws = Draws(np.ones(1, int))
    (spec,) = condition.role_specs
    task = condition.scenario.task
    apparatus = task.apparatus("d", draws)
    rules = task.rules["d"]
    learner = spec.learner(rules, spec.draw(draws), draws, apparatus.trials)
    for block in task.parsed["d"].blocks:
        counts = np.array([kind.count for kind in block.types])
        repeats = np.gcd.reduce(counts)
        for number in np.tile(np.arange(len(counts)).repeat(counts // repeats), repeats):
            kind = block.types[number]
            ours = before(learner, rules.compound(kind.shown), kind.endings[0].names)
            if not kind.probe:
                draws.trial += 1
                learner.observe(apparatus.run(np.zeros(1, int), draws))
                learner.elapse(np.full(1, rules.trial_seconds))
            yield ours | after(learner, kind.probe)


def before(learner, compound, outcomes):
    ours = {}
    rules = learner.rules
    answer = learner.predict_compounds(np.array([compound]))[0, :, 0]
    if learner.name == "exit":
        chances = softmax(learner.params["response_gain"] * answer)
        ours |= {("choice", name): p for name, p in zip(rules.outcomes, chances, strict=True)}
    if learner.name == "latent_cause":
        ours["prediction", "US"] = answer[0]
    if learner.name in ("heidi", "comparator"):
        names = learner.stimuli
        cues = [stimulus.cue for stimulus in rules.compounds[compound]]
        x = np.isin(names, [*cues, *outcomes]).astype(float)
        ours |= entries("link", learner.links[0], names, names)
    if learner.name == "heidi":
        combined, chained = (part[0] for part in learner.parts(x))
        ours |= entries("combined", combined, names) | entries("chained", chained, names)
        ours |= entries("response", np.outer(learner.shares(x), combined + chained), names, names)
    if learner.name == "comparator":
        ours |= entries("switch", learner.switches[0], names, names, names)
        ours |= entries("response", learner.compared(x, range(len(x)))[0], names, names)
    return ours


def after(learner, probe):
    ours = {}
    rules = learner.rules
    for name, values in learner.state().items():
        quantity, _, key = name.removeprefix("step_").partition(" ")
        if quantity not in ("link", "response"):
            ours[quantity, key.replace(" ", "")] = values[0]
    if learner.name == "pearce":
        for size in range(1, len(rules.cues) + 1):
            for cues in combinations(rules.cues, size):
                x = np.isin(rules.cues, cues)[None].astype(float)
                ours["prediction", "".join(cues)] = learner.expected(x).item()
    if learner.name == "exit":
        exemplars = [
            "".join(stimulus.cue for stimulus in rules.compounds[n]) for n in rules.trained
        ]
        ours |= entries("gain_weight", learner.gain_weights[0], exemplars, learner.names)
    if learner.name == "latent_cause" and not probe:
        shares = np.sort(learner.posterior.ravel())[::-1] / learner.posterior.sum()
        ours |= {("posterior", str(rank)): share for rank, share in enumerate(shares, 1)}
    return ours


def entries(quantity, values, *axes):
    return {
        (quantity, ">".join(axis[i] for axis, i in zip(axes, index, strict=True))): value
        for index, value in np.ndenumerate(values)
    }


@pytest.mark.parametrize("name", FILES)
def test_every_value_of_a_reference_file(shared, name):
    params = pl.read_csv(shared / "reference" / f"{name}_params.csv", infer_schema=False)
    values = pl.read_csv(
        shared / "reference" / f"{name}_values.csv", schema_overrides={"key": pl.String}
    )
    # That quantity is calmr's departure from the theory, which the comparator does not follow.
    values = values.filter(pl.col("quantity") != "response_gated")
    for (model, design), rows in values.group_by("model", "design", maintain_order=True):
        trials = list(history(scenario_of(model, params.filter(model=model, design=design))))
        assert len(trials) == rows["trial"].max()
        for trial, quantity, key, value in rows.select("trial", "quantity", "key", "value").rows():
            ours = trials[trial - 1][quantity, key]
            assert ours == pytest.approx(value, abs=1e-9), (model, design, trial, quantity, key)


SERIAL = {"durations": {"A": 3}, "outcomes": {"US": 1.5}}


@pytest.mark.parametrize(
    ("model", "design", "params", "task", "expected"),
    [
        (  # calmr 0.8.0, by Victor Navarro.
            "td",
            "8A>B>(US)|4B",
            {"saliences": {"A": 0.3, "B": 0.2}, "rate": 0.5, "absent_rate": 0.35}
            | {"discount": 0.9, "trace_decay": 0.7},
            SERIAL,
            {"step_weight A 3": 0.553075347732849, "step_weight B 1": 0.496714623536758},
        ),
        (
            "heidi",
            "6AX|6X>(US)",
            {"saliences": {"A": 0.3, "X": 0.35, "US": 0.6}},
            {},
            {"response X>US": 0.38429813224649, "response X>X": 0.242459972634155},
        ),
        (
            "comparator",
            "4A>(US)|4AB>(US)|4A|#AB",
            {"saliences": {"A": 0.5, "B": 0.35, "US": 0.6}, "extinction_rate": 0.15}
            | {"comparison": 0.8, "switch_rate": 0.4, "presence": 0.7, "order": 0},
            {"outcomes": {"US": 0.9}},
            {"link US>B": 0.61049919, "AB": 0.34048385649458 + 0.108982059219308},
        ),
        (  # KTD and LCM, by Samuel Gershman.
            "kalman_td",
            "8A>B>(US)|4B",
            {"prior_variance": 0.8, "noise_variance": 0.6, "drift_variance": 0.02}
            | {"discount": 0.9, "trial_steps": 8},
            SERIAL,
            {"step_weight B 1": 0.162274599706086, "step_variance B 2": 0.295134998179798},
        ),
        (
            "latent_cause",
            "8AX+|8AY-",
            {"concentration": 1.4, "prior_present": 0.7, "prior_absent": 0.7},
            {},
            {"AX": 0.908849581500085, "AY": 0.0911504184999149},
        ),
        (  # learnSim, by David George.
            "pearce",
            "8A+/8B+/8AB-",
            {"saliences": {"B": 0.6}, "rate": 0.3, "absent_rate": 0.2},
            {"outcomes": {"US": 0.9}},
            {"AB": 0.376384292039453, "strength AB": -0.735318020784416},
        ),
        (  # Sanne Poelstra's thesis.
            "van_hamme",
            "6AB+|6A+",
            {"expected": "trained", "rate": 0.15, "absent_salience": -1},
            {"outcomes": {"US": 0.9}},
            {"weight A": 0.710315649455056, "weight B": 0.0838002505449446},
        ),
        (  # The PALMS simulator.
            "mackintosh_extended",
            "6A+|6AB+|3BC+",
            {"attentions": {"A": 0.7, "B": 0.5, "C": 0.6}, "rate": 0.35, "inhibition_rate": 0.15}
            | {"attention_rate": 0.4, "inhibition_attention_rate": 0.2},
            {"outcomes": {"US": 0.9}},
            {"weight C": 0.360313748930533, "attention C": 0.681183485535167},
        ),
        ("mlab", "6A+/6B-|6AB+|4A-", {}, {}, {"weight A": 0.291935684, "weight B": 0.099733945}),
        (  # catlearn 1.1, by Andy Wills and others.
            "exit",
            "6ABX>(R)|6ACX>(S)/2ABX>(R)",
            {"specificity": 1.5, "capacity": 2.5, "shift_rate": 1.2, "rate": 0.3}
            | {"attention_rate": 0.8, "saliences": {"B": 0.9, "C": 1.1, "X": 0.4}},
            {"outcomes": ["R", "S"]},
            {"weight A>R": 0.604466170740844, "weight C>S": 0.876643504567021},
        ),
    ],
)
def test_a_few_values_of_each_program(model, design, params, task, expected):
    log = tables(design, model, params, **task)
    assert {name: course(log, name)[-1] for name in expected} == pytest.approx(expected, abs=1e-9)
