"""Numbers that were worked out elsewhere."""

import tomllib

import numpy as np
import polars as pl
import pytest
from conditioning_helpers import (
    HIGHLIGHTING,
    MODELS,
    RIVALS,
    agrees,
    course,
    probes,
    shown,
    tables,
    tables_of,
)

from epicycle.scenarios.spec.convert import convert

TRIAL_ORDER = {  # B after forward, backward and control training; A and BC after highlighting.
    "iid": (0.043384, 0.043384, 0.487805, 0, 0),
    "drifting": (0.003879, 0.152956, 0.499705, -0.000004, -0.000004),
    "diagonal": (0.003825, 0.499987, 0.499987, 0.249503, -0.499021),
    "reduced_rank": (0.003879, 0.152956, 0.499705, 0.028365, -0.073132),
    "blended": (0.000013, 0.279485, 0.500000, 0.111869, -0.223738),
    "delta_rule": (0.155620, 0.446313, 0.446313, -0.047741, -0.047741),
    "mixture": (0.078073, 0.200632, 0.200632, 0.031837, -0.187766),
}


def close(measured, expected):
    np.testing.assert_allclose(measured, expected, rtol=0, atol=1e-9)


def test_trial_order(simulate):
    run = simulate("trial_order", {"groups.reduced_rank.params.admits": "from_start"})
    cells = [("forward", "B"), ("backward", "B"), ("control", "B")]
    cells += [("highlighting", "A"), ("highlighting", "BC")]
    answers = run.judgements
    beliefs = run.beliefs.filter(group="mixture")
    for group, expected in TRIAL_ORDER.items():
        found = [answers.filter(group=group, problem=p, question=q)["value"][-1] for p, q in cells]
        assert found == pytest.approx(expected, abs=1e-6), group
    weights = [beliefs.filter(problem=p, quantity=f"weight {q}")["value"][-1] for p, q in cells[:4]]
    assert weights == pytest.approx([0.230443, 0.401263, 0.401263, 0.284389], abs=1e-6)


@pytest.mark.parametrize(
    ("model", "bc"), [("diagonal_kalman", -0.500775), ("mixture_em", 0.120736)]
)
def test_inverse_base_rate(model, bc):
    answers = probes([HIGHLIGHTING[0], "#BC"], model, outcomes=RIVALS)
    assert answers["BC"].item() == pytest.approx(bc, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "params", "a", "bc"),
    [
        ("diagonal_kalman", {}, 0.156, -0.312),
        ("blended_kalman", {"noise_variance": 0.1}, 0.074, -0.149),
        ("reduced_rank_kalman", {"admits": "from_start"}, -0.020, -0.007),
        ("mixture_em", {}, None, -0.165),
    ],
)
def test_shuffled_highlighting(model, params, a, bc):
    design = ["!" + phase for phase in HIGHLIGHTING]
    answers = probes(design, model, params, outcomes=RIVALS, shuffle="phase", subjects=2000)
    assert a is None or agrees(answers["A"], a, 0.0005)
    assert agrees(answers["BC"], bc, 0.0005)
    if model == "diagonal_kalman":
        assert agrees((answers["A"] > 0) & (answers["BC"] < 0), 0.88, 0.005)


def test_separate_jumps_highlight():
    """Against histories of jumps drawn from the prior, and weighted once at the end."""
    x, r = shown(tables(HIGHLIGHTING, outcomes=RIVALS), "ABC")
    random = np.random.default_rng(0)
    count = 100_000
    mean = np.zeros((count, 3))
    covariance = np.tile(np.eye(3), (count, 1, 1))
    logs = 0
    for cues, reward in zip(x, r, strict=True):
        shared = covariance @ cues
        error = reward - mean @ cues
        variance = shared @ cues + 0.5
        logs -= (error**2 / variance + np.log(variance)) / 2
        mean += shared * (error / variance)[:, None]
        covariance -= shared[:, :, None] * (shared / variance[:, None])[:, None]
        covariance[:, range(3), range(3)] += 0.1 + 2 * (random.random((count, 3)) < 0.05)
    weights = np.exp(logs - logs.max())
    answers = probes(HIGHLIGHTING, "jump_kalman", {"particles": 1000}, outcomes=RIVALS, subjects=40)
    for name, values in [("A", mean[:, 0]), ("BC", mean[:, 1] + mean[:, 2])]:
        expected = np.average(values, weights=weights)
        error = np.linalg.norm(weights * (values - expected)) / weights.sum()
        assert agrees(answers[name], expected, 3 * error)
    assert answers["A"].mean() > 0.02


@pytest.mark.parametrize(
    ("design", "question", "expected"),
    [  # From the program that accompanies Kruschke (2006).
        ("7AB+", "B", 0.773488),
        ("7AB+|7A+", "B", 0.610424),
        ("7A+|7AB+", "B", 0.351859),
        ("7EI>(R)|7IL>(S)", "I", 2 * 0.696777 - 1),
        ("7EI>(R)|7IL>(S)|#EL", "EL", 2 * 0.388025 - 1),
    ],
)
def test_locally_bayesian(design, question, expected):
    answers = probes(design, "locally_bayesian", outcomes=RIVALS)
    assert answers[question].item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", sorted(set(MODELS) - {"jump_kalman"}))
def test_a_cue_that_is_only_probed_changes_no_other_answer(model):
    """`jump_kalman` draws a number for each cue, so for it this holds only on average."""
    plain, asked = (probes(f"7AB+|4A+/3B-|#B/#AB{more}", model) for more in ("", "|#CD/#E"))
    assert [*asked["B"], *asked["AB"]] == pytest.approx([*plain["B"], *plain["AB"]], abs=1e-9)


def test_a_cue_that_is_only_probed_changes_no_mean_of_the_jump_filter():
    plain, asked = (
        probes(f"7AB+|4A+/3B-|#B{more}", "jump_kalman", subjects=300)["B"] for more in ("", "|#CD")
    )
    assert agrees(asked - plain, 0)


@pytest.mark.parametrize("model", ["locally_bayesian", "globally_bayesian", "latent_cause"])
def test_a_spare_cue_is_like_one_that_has_not_been_shown_yet(model):
    spare = probes("7AB+|7A+|#B", model, {"least_cues": 3})
    late = probes("7AB+|7A+|#B|C-", model)
    assert spare["B"] == pytest.approx(late["B"])
    assert spare["B"] != pytest.approx(probes("7AB+|7A+|#B", model)["B"])


def reference(shared, name, *keys):
    table = pl.read_csv(shared / "reference" / name, null_values="NA", infer_schema_length=None)
    return table.partition_by(keys, as_dict=True).items()


def test_gershmans_kalman_filter(shared):
    keys = "design", "prior_var_c", "noise_var_s", "diffusion_var_q"
    for (_, prior, noise, drift), rows in reference(shared, "gershman_kalman.csv", *keys):
        trials = [
            "A" * a + "B" * b + "C" * c + {1: "(R)", 0: "-", -1: "(S)"}[r]
            for a, b, c, r in rows.select("xA", "xB", "xC", "r").rows()
        ]
        params = {"prior_variance": prior + drift, "noise_variance": noise, "drift_variance": drift}
        log = tables(["#ABC", ";".join(trials)], "kalman", params, outcomes=RIVALS)
        for cue in "ABC":
            close(course(log, f"weight {cue}")[1:], rows[f"w{cue}_after"])
            close(course(log, f"gain {cue}")[1:], rows[f"k{cue}"])
            close(course(log, f"variance {cue}")[1:] - drift, rows[f"C_{cue}{cue}"])
        for a, b in ("AB", "AC", "BC"):
            close(course(log, f"covariance {a} {b}")[1:], rows[f"C_{a}{b}"])


def test_kruschkes_networks(shared):
    def compound(text):
        return "".join(f"({cue})" if len(cue) > 1 else cue for cue in text.split("."))

    keys = "updating", "design", "prior_mean", "cues"
    for key, rows in reference(shared, "kruschke2006_locally_bayesian.csv", *keys):
        updating, _, mean, cues = key
        trials = rows.filter(pl.col("trials_done") > 0).unique("trials_done", maintain_order=True)
        phases = ["/".join(f"#({cue})" for cue in cues.split())]
        phases += ["#" + compound(probe) for probe in rows["probe"].unique(maintain_order=True)]
        phases += [compound(t[:-3]) + "-+"[int(t[-1])] for t in trials["last_trial"]]
        log = tables(phases, f"{updating}ly_bayesian", {"prior_mean": mean})
        for (probe,), published in rows.group_by("probe"):
            close(course(log, compound(probe))[-len(published) :], published["p_outcome"])


def test_calmrs_rescorla_wagner(shared):
    params = {"rate": 0.5, "absent_rate": 0.25, "salience": 0.2, "saliences": {"A": 0.3}}
    for (phases, cue), rows in reference(shared, "calmr_values.csv", "phases", "cue"):
        log = tables(phases, "rescorla_wagner", params)
        close(course(log, f"weight {cue}")[rows["trial"] - 1], rows["V_before"])


def test_palms_through_the_converter(shared, tmp_path):
    settings = "@beta=0.5;betan=0.25;lamda=1;gamma=0.2;salience=0.5;alpha_A=0.3;alpha_B=0.2"
    for (model, phases), rows in reference(shared, "palms_values.csv", "model", "phases"):
        (tmp_path / "design.rw").write_text(f"@model={model}\n{settings}\nGroup|{phases}\n")
        log = tables_of(tomllib.loads(convert(tmp_path / "design.rw")))
        columns = {"weight": "V_after"}
        if model == "Pearce Kaye Hall":
            columns |= {"excitation": "Ve_after", "inhibition": "Vi_after"}
            columns |= {"attention": "alpha_after"}
        for (cue,), published in rows.group_by("cue"):
            for quantity, column in columns.items():
                close(course(log, f"{quantity} {cue}")[published["trial"]], published[column])
