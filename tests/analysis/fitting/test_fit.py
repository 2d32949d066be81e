import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from building import within
from fitting_helpers import NO_HABITS
from scipy import optimize, special, stats

from epicycle import scenarios
from epicycle.agents import ConditioningLearner, Parameter, learners
from epicycle.agents.capabilities import ConditionsOnReport
from epicycle.analysis import export, figures, fit, fits, import_data, recover
from epicycle.analysis.fitting import scheduling, search
from epicycle.analysis.fitting.histories import Histories
from epicycle.analysis.fitting.replay import Replay
from epicycle.analysis.fitting.rivals import Context, candidates_for, parsed_rival
from epicycle.analysis.fitting.search import minimise
from epicycle.analysis.fitting.selection import exceedance, protected_exceedance
from epicycle.environments import InputError
from epicycle.environments.support.protocols import provides

SMALL = {"lights": 3, "hypotheses": "acyclic", "background": 0.1, "trials": 10}
LIGHTS = {"kind": "lights", **SMALL, "structures": {f"s{n}": "random" for n in range(8)}}
TWO = {"cause": "C>A C>B", "effect": "A>C B>C"}
ALIENS = {"kind": "aliens", "structures": TWO, "blocks": list(TWO) * 15}
ZAPPING = {
    "kind": "aliens",
    "trials": 1,
    "zaps": 2,
    "structures": TWO | {"out": "C>A", "in": "A>C"},
    "blocks": ["cause"],
}
DESIGN = ["!12A+/12B-/12#A/12#B", "!12AC+/12BC-/12#C/12#A", "!12A-/12B+/12#A/12#B/12#C"]
CONDITIONING = {"kind": "conditioning", "designs": {"one": DESIGN, "two": DESIGN[::-1]}}
CHOICES = {
    "kind": "conditioning",
    "outcomes": ["R", "S"],
    "designs": {"d": ["!3AB>(R)/2AC>(S)", "1#BC"]},
}
TABLES = {f"t{n}": {"cases": [8, 8], "background": 0.4, "power": n / 20} for n in range(20)}
CONTINGENCY = {"kind": "contingency", "tables": TABLES}


def population(task, subjects, log="beliefs", **group):
    return {"subjects": subjects, "log": log, "task": task, "groups": {"g": group}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "log", "model", "params", "rivals"),
    [
        (
            LIGHTS,
            "beliefs",
            "simple_endorser",
            {"endorsement": 0.6, "lapse": 0.2},
            "win_stay,guess",
        ),
        (LIGHTS, "beliefs", "neurath", {"search": 2.0, "lapse": 0.1}, "win_stay,simple_endorser"),
        (
            ALIENS,
            "beliefs",
            "bayes",
            {"decay": 0.5, "response_gain": 1.0},
            "match_tally,last_match",
        ),
        (CONDITIONING, "events", "rescorla_wagner", {"rate": 0.2, "response_noise": 0.1}, "kalman"),
        (CONTINGENCY, "events", "cheng_power", {"response_noise": 0.05}, "delta_p,causal_support"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_simulate_export_import_and_fit_recovers(
    simulate, tmp_path, task, log, model, params, rivals
):
    made = simulate(population(task, 24, log, model=model, params=params))
    run = import_data(export(made), tmp_path)
    fixed = {"neurath": {"sharpness": 4}, "bayes": {"bayes.lapse": 0}}.get(model, {})
    table = fit(run, f"{rivals},{model}", fix=fixed, workers=1)
    assert table["model"][0] == model
    assert table["protected_exceedance"][0] > 0.95
    estimates = fits(run).estimates.filter(model=model)
    for name, value in params.items():
        # The standard error of a median is about 1.25 times that of a mean.
        within(4, estimates[name].median(), value, 1.25 * estimates[name].std() / 24**0.5)
    check = fits(run).check.filter(kind="response", model=model)
    assert np.corrcoef(check["observed"], check["simulated"])[0, 1] > 0.5
    assert {"fits", "estimates", "check"} <= set(figures(run))


ONE = {"kind": "lights", **SMALL, "trials": 3, "structures": {"s": "A>B>C"}}
NOISY = {"lapse": 0.1, "response_gain": 1.5}


@pytest.mark.parametrize(
    ("task", "model", "params"),
    [
        *(
            (ONE, m, {"lapse": 0.1})
            for m in ("neurath", "win_stay", "simple_endorser", "forgetful_bayes")
        ),
        *((ONE, model, {"lapse": 0.3}) for model in ("counting", "constraint", "guess")),
        (ONE, "edge_tester", {"lapse": 0.1}),
        (ONE, "edge_tester/own_question", {"lapse": 0.1, "choice_gain": 5}),
        (ONE, "bayes", NOISY),
        (ONE, "bayes/information_gain+positive_test", NOISY | {"choice_gain": 9, "mix": 0.3}),
        (ONE, "neurath/edge_focus", {"lapse": 0.1, "choice_gain": 5}),
        (ONE, "win_stay/effect_focus", {"lapse": 0.1, "choice_gain": 5}),
        (ZAPPING, "bayes/information_gain", NOISY | {"choice_gain": 5}),
        (ALIENS | {"blocks": ["cause"], "trials": 3}, "match_tally", {"lapse": 0.2}),
        *((CHOICES, m, NOISY) for m in ("kalman", "rescorla_wagner", "mackintosh", "mixture_em")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_simulated_frequencies_agree_with_the_likelihood(simulate, task, model, params):
    """For what follows each history that is common enough, the frequency is the likelihood."""
    learner, _, policy = model.partition("/")
    group = {"model": learner, "params": params} | ({"policy": policy.split("+")} if policy else {})
    if task is ONE and not policy:
        group |= {"policy": "script", "params": params | {"script": ["push A", "push B"]}}
        model += "/random"
    run = simulate(population(task, 6000, "events" if task is CHOICES else "beliefs", **group))
    (batch,) = Histories.read(run.conditions[0]).batches
    to = "interventions" if policy else "judgements"
    fixed = {f"{learner}.{n}": v for n, v in (params | _defaults(learner, params)).items()}
    rival = candidates_for([parsed_rival(model)], Context(run.task, to), fixed, {})[0]
    assert not rival.free
    logs = np.zeros((len(batch.moments), 6000))
    np.add.at(
        logs, batch.step_trials, Replay(rival, batch, np.arange(6000), {}).step_log_likelihoods()
    )

    history = np.zeros((6000, 0))
    tested = 0
    for trial, log in enumerate(logs):
        shown = [batch.choices[trial - 1], *vars(batch.trials[trial - 1]).values()] if trial else []
        if task["kind"] == "aliens" and trial:
            shown[1:] = [batch.rules.trial_type(batch.trials[trial - 1])]
        said = [answers.responses for answers in batch.response_sets(trial)]
        before = history if policy else np.column_stack([history, *shown])
        after = np.column_stack([before, *(shown[:1] if policy else said)])
        contexts, cases = (
            np.unique(a, axis=0, return_inverse=True)[1]
            for a in (
                np.column_stack([np.zeros(6000), before]),
                np.column_stack([np.zeros(6000), after]),
            )
        )
        _, first, seen = np.unique(cases, return_index=True, return_counts=True)
        met = np.bincount(contexts)[contexts[first]]
        chance = np.exp(log[first])
        common = (met * chance >= 10) & (chance < 1)
        error = np.sqrt(met * chance * (1 - chance))
        within(5, seen[common], (met * chance)[common], error[common])
        tested += common.sum()
        # A learner that keeps no graph does not remember what it said.
        remembers = provides(learners()[learner], ConditionsOnReport)
        history = np.column_stack([history, *shown, *said * (remembers and trial > 0)])
    assert tested >= 4


def _defaults(learner, params):
    settings = learners()[learner].settings()
    return {
        n: s.default for n, s in settings.items() if getattr(s, "fit", None) and n not in params
    }


def test_the_search_finds_known_minima():
    centres = np.random.default_rng(0).uniform(-0.2, 1.2, (40, 3))
    tilt = np.array([[30, 25, 0], [25, 30, 5], [0, 5, 10]])

    def objective(cases, points):
        gap = points - centres[cases]
        return np.sqrt(1 + np.einsum("si,ij,sj->s", gap, tilt, gap))

    _, values = minimise(objective, 40, 3, 2)
    theirs = [
        optimize.minimize(
            lambda x, c=c: objective([c], x[None])[0], [0.5] * 3, bounds=[(0, 1)] * 3
        ).fun
        for c in range(40)
    ]
    assert (values < np.add(theirs, 1e-3)).all()


def test_the_search_keeps_going_on_a_rugged_surface(monkeypatch):
    centres = np.random.default_rng(0).uniform(0.1, 0.9, (60, 3))

    def rastrigin(cases, points):
        x = 5 * (points - centres[cases])
        return (x**2 + 10 * (1 - np.cos(2 * np.pi * x))).sum(1)

    _, waves = minimise(rastrigin, 60, 3, None)
    monkeypatch.setattr(search, "MOST_WAVES", 1)
    gain = minimise(rastrigin, 60, 3, None)[1] - waves
    assert gain.min() >= 0
    assert gain.mean() > 4 * gain.std() / 60**0.5


def test_protected_exceedance_against_sampling_and_enumeration():
    counts = np.array([3.0, 8, 6])
    sampled = np.bincount(np.random.default_rng(0).dirichlet(counts, 100_000).argmax(1)) / 100_000
    within(4, exceedance(counts), sampled, 0.5 / 100_000**0.5)
    assert protected_exceedance(np.zeros((20, 3))) == pytest.approx([1 / 3] * 3)
    # With decisive evidence the variational posterior is exact: a beta-binomial against a coin.
    evidence = np.repeat([[0.0, -200], [-200, 0]], [9, 3], 0)
    risk = 0.5**12 / (0.5**12 + special.beta(10, 4))
    expected = (1 - risk) * stats.beta(10, 4).sf(0.5) + risk / 2
    assert protected_exceedance(evidence)[0] == pytest.approx(expected, abs=1e-6)


@pytest.fixture(scope="module")
def ratings(simulate):
    params = {"rate": {"uniform": [0.1, 0.4]}, "response_noise": 0.1}
    return simulate(population(CONDITIONING, 6, "events", model="rescorla_wagner", params=params))


def test_a_line_is_fitted_by_least_squares(simulate):
    params = {"response_intercept": 20, "response_slope": 60, "response_noise": 5}
    run = simulate(population(CONTINGENCY, 3, "events", model="delta_p", params=params))
    row = fit(run, "delta_p", fix=NO_HABITS, workers=1).row(0, named=True)
    lines = []
    nll = 0
    for judgements in run.judgements.sort("subject").partition_by("subject"):
        line = stats.linregress(judgements["value"], judgements["response"])
        residuals = (
            judgements["response"] - line.intercept - line.slope * judgements["value"]
        ).to_numpy()
        lines.append((line.intercept, line.slope, residuals.std()))
        nll -= stats.norm.logpdf(residuals, 0, residuals.std()).sum()
    scores = [nll, 2 * nll + 18, 2 * nll + 9 * np.log(20)]
    assert [row["nll"], row["aic"], row["bic"]] == pytest.approx(scores)
    found = fits(run).estimates.filter(model="delta_p").select(list(params))
    assert found.to_numpy() == pytest.approx(np.array(lines))


@pytest.mark.parametrize("task", [CONTINGENCY, CONDITIONING | {"designs": {"d": ["20#A"]}}])
def test_held_out_scores_are_the_posterior_predictive(simulate, task):
    """Problems are left out in turn or, if there is only one, blocks of answers."""
    model = "delta_p" if task is CONTINGENCY else "rescorla_wagner"
    run = simulate(population(task, 3, "events", model=model, params={"response_noise": 0.2}))
    line = {"response_intercept": 0, "response_slope": 1, **NO_HABITS}
    fit(run, model, fix=line, free={"response_noise": (0.05, 0.5)}, held_out=True, workers=1)
    answers = run.judgements.join(run.problems, ["subject", "problem"])
    answers = answers.sort("subject", "order", "answer_order")
    residuals = (answers["response"] - answers["value"]).to_numpy().reshape(3, 20, 1)
    logs = stats.norm.logpdf(residuals, 0, np.linspace(0.05, 0.5, 2000))
    folds = np.arange(20) % 5 if task is CONTINGENCY else np.arange(20) // 4
    whole = special.logsumexp(logs.sum(1), 1)
    held = sum(special.logsumexp(logs[:, folds != fold].sum(1), 1) - whole for fold in range(5))
    found = fits(run).estimates.filter(model=model)["held_out_nll"]
    assert found.to_numpy() == pytest.approx(held, abs=0.05)


def test_latent_values_are_the_simulators_and_sum_to_the_likelihood(simulate):
    task = {"kind": "conditioning", "designs": {"d": ["5A+", "pause 50", "!5AB+/3B-"]}}
    run = simulate(population(task, 3, model="kalman", params={"response_noise": 0.1}))
    fixed = {"noise_variance": 0.5, "drift_variance": 0.1, "initial_weight": 0}
    fit(run, "kalman", fix=fixed, workers=1)
    latents = fits(run).latents.filter(model="kalman").collect()
    both = latents.join(run.beliefs, ["subject", "trial", "quantity"])
    assert {"weight B", "error", "variance A"} <= set(both["quantity"])
    assert (both["value"] - both["value_right"]).abs().max() < 1e-9
    assert latents.filter(quantity="nll")["value"].sum() == pytest.approx(
        fits(run).models["nll"][0]
    )


def test_fixing_freeing_and_bounds(ratings):
    free = {"rate": (0.6, 0.9), "rescorla_wagner.absent_rate": (0, 1)}
    fixed = {"response_noise": 0.1, "initial_weight": 0, "response_slope": 1, **NO_HABITS}
    table = fit(ratings, "rescorla_wagner", fix=fixed, free=free, workers=1)
    assert table.filter(~pl.col("baseline"))["free"][0] == "rate response_intercept absent_rate"
    estimates = fits(ratings).estimates.filter(model="rescorla_wagner")
    assert estimates["rate"].to_numpy() == pytest.approx(0.6)
    assert all("rate" in names.split() for names in estimates["on_bound"])


def test_a_parameter_that_makes_no_difference_gets_no_estimate(simulate):
    task = ONE | {"pushes": 0}  # With no push, there is nothing to endorse.
    run = simulate(population(task, 3, model="simple_endorser", params={"lapse": 0.3}))
    fit(run, "simple_endorser", workers=1)
    people = fits(run).estimates.filter(model="simple_endorser")
    assert people.select("endorsement", "lapse").null_count().row(0) == (3, 0)
    assert people["parameters"].to_list() == [1, 1, 1]
    assert "estimates" in figures(run)


def test_reports_outside_the_hypotheses_are_lapses_and_ties_are_shared(simulate):
    task = ONE | {"hypotheses": ["A>B B>C", "A>B A>C", "B>A"], "structures": {"s": "random"}}
    run = simulate(population(task, 10, model="bayes", params={"response_gain": 0}))
    table = fit(run, "guess,guess/random,win_stay", fix={"win_stay.lapse": 1}, workers=1)
    assert table["nll"].to_numpy() == pytest.approx(30 * np.log(3))
    assert table["best_fitted"].to_numpy() == pytest.approx(10 / 3)


def test_a_design_of_probes_alone_can_be_fitted(simulate):
    task = {"kind": "conditioning", "designs": {"naive": ["4#A"], "taught": ["4A+", "4#A"]}}
    run = simulate(population(task, 2, "events", model="kalman", params={"response_noise": 0.1}))
    assert fit(run, "rescorla_wagner", workers=1)["observations"][0] == 16


def test_a_fit_resumes(ratings, monkeypatch):
    monkeypatch.setattr(scheduling, "CHUNK", 2)
    done = []
    whole = scheduling.fit_participants

    def counted(*job):
        if len(done) == 2:
            done.append("stopped")
            raise KeyboardInterrupt
        done.append(job)
        return whole(*job)

    monkeypatch.setattr(scheduling, "fit_participants", counted)
    with pytest.raises(KeyboardInterrupt):
        fit(ratings, "rescorla_wagner", workers=1)
    resumed = fit(ratings, "rescorla_wagner", workers=1)
    assert len(done) == 10  # Three jobs for each model, and the stop.
    monkeypatch.undo()
    assert fit(ratings, "rescorla_wagner", workers=2)["nll"][0] == pytest.approx(resumed["nll"][0])


class Fragile(ConditioningLearner):
    """It fails on anyone whose first trial was a B."""

    rate = Parameter(0.1, 0, 1, "Learning rate", fit=(0, 1))

    def learn(self, x, r):
        if self.draws.trial == 1 and self.horizon > 1 and x[:, 1].any():
            raise ArithmeticError("no Bs")
        self.weights += (
            self.rate[:, None, None] * (r - self.summed(x, self.weights))[..., None] * x[:, None]
        )


def test_a_failure_counts_against_the_model_that_failed(simulate):
    task = {"kind": "conditioning", "designs": {"d": ["!8A+/8B-/12#A"]}}
    run = simulate(population(task, 12, "events", model="kalman", params={"response_noise": 0.1}))
    unlucky = set(run.events.filter(trial=1, event="outcome", cues="B")["subject"])
    table = fit(run, [Fragile, "kalman"], workers=1)
    failures = fits(run).estimates.drop_nulls("failure")
    assert set(failures["subject"]) == unlucky != set()
    assert "ArithmeticError: no Bs" in failures["failure"][0]
    assert table["participants"].to_list() == [12] * 4
    fragile = table.filter(pl.col("model").str.ends_with("Fragile")).row(0, named=True)
    assert fragile["failed"] == len(unlucky) and fragile["best_fitted"] <= 12 - len(unlucky)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ("bayes", {}, "no more observations than parameters; .*--pooled"),
        ("bayes", {"covariates": "role"}, "needs a pooled fit"),
        ("bayes", {"covariates": "role", "pooled": True}, "role is the same for everyone"),
        ("bayes", {"covariates": "age", "pooled": True}, "unknown covariate 'age'"),
        ("bayes", {"name": "../mine"}, "name: should be letters"),
        ("guess=bayes", {}, "guess is a baseline's name"),
        ("bayes,bayse", {}, "did you mean 'bayes'"),
        ("kalman", {}, "cannot do the lights task"),
        ("bayes", {"fix": {"laps": 0}}, "did you mean 'lapse'"),
        ("bayes", {"fix": {"lapse": 2}}, "lapse: should be a number from 0 to 1"),
        ("bayes", {"free": ["fading"]}, "give the bounds"),
        ("counting", {"free": ["repeats"]}, "only a continuous parameter"),
    ],
)
def test_what_cannot_be_fitted_is_refused(simulate, models, options, message):
    with pytest.raises(InputError, match=message):
        fit(simulate(population(ONE, 3, model="bayes")), models, **options)


def test_bramleys_likelihoods(shared, tmp_path):
    run = import_data(shared / "data/bramley2017_exp1.csv", tmp_path, map="bramley")
    table = fit(run, "guess,simple_endorser,win_stay", fix=NO_HABITS, workers=1)
    assert table["nll"].to_list() == pytest.approx([27735.5, 28771.5, 41814.1], abs=0.1)
    lapses = fits(run).estimates.filter(model="win_stay")["lapse"]
    assert lapses.median() == pytest.approx(0.32, abs=0.005)


def test_recovery(tmp_path):
    noise = {"response_noise": 0.1}
    groups = {
        "delta": {"model": "rescorla_wagner", "params": noise | {"rate": {"uniform": [0.05, 0.4]}}},
        "filter": {
            "model": "kalman",
            "params": noise | {"noise_variance": 0.5, "drift_variance": 0.1},
        },
    }
    known = {"noise_variance": 0.5, "drift_variance": 0.1, **NO_HABITS}
    scenario = {"subjects": 12, "task": CONDITIONING, "groups": groups}
    found = recover(scenario, tmp_path, fix=known, workers=1)
    (row,) = found.parameters.iter_rows(named=True)
    assert (row["model"], row["parameter"], row["n"]) == ("delta", "rate", 12)
    assert row["r"] > 0.95
    within(4, row["bias"], 0, row["rmse"] / 12**0.5)
    assert found.models["fitted"].to_list() == ["delta", "filter", "constant", "trend"] * 2
    assert found.models["confusion"].to_list() == [1, 0, 0, 0, 0, 1, 0, 0]
    assert found.models["inversion"].to_list() == [1, 0, None, None, 0, 1, None, None]
    assert found.page.read_text("utf-8").count("<img") == 2


@pytest.mark.slow
def test_the_example_from_the_command_line(epicycle):
    assert epicycle("new", "pilot", "--example")[1].split() == ["pilot.csv", "pilot.map.toml"]
    assert epicycle("import", "pilot.csv", "--map", "pilot.map.toml", "--out", "r")[0] == 0
    arguments = "--models", "guess,win_stay", "--free", "win_stay.lapse=0.01:0.9", "--workers", 1
    rows = json.loads(epicycle("fit", "r", *arguments, "--json")[1])
    assert [(row["model"], row["participants"]) for row in rows] == [
        ("win_stay", 60),
        ("guess", 60),
    ]
    assert "The models against the data" in Path("r/report.html").read_text("utf-8")
    assert epicycle("export", "r")[0] == 0
    assert pl.read_csv("r/csv/estimates.csv")["participant"].str.starts_with("simulated_").all()
    assert json.loads(epicycle("power", "r", "--json")[1])[0]["pool"] == 30
    small = "--subjects", 2, "--workers", 1, "--set", "task.trials=3"
    rows = json.loads(epicycle("recover", "simulated_study", *small, "--json")[1])
    assert {row["table"] for row in rows} == {"parameters", "correlations", "models"}


@pytest.mark.slow
def test_histories_that_were_read_here_can_be_fitted_in_a_worker():
    task = {"kind": "conditioning", "respond": "every_trial", "designs": {"d": ["!4A+/4B-"]}}
    group = {"model": "rescorla_wagner", "params": {"response_noise": 0.1}}
    scenario = {"subjects": 3, "task": task, "groups": {"g": group}}
    here, there = (
        fit(scenarios.simulate(scenario), "rescorla_wagner,kalman", workers=n) for n in (1, 2)
    )
    assert there["nll"].to_list() == pytest.approx(here["nll"].to_list())
