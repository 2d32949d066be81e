"""Each theory of conditioning can be fitted, and gives back the parameter that made the data."""

import pytest
from conditioning_helpers import scenario

from epicycle.agents import learners
from epicycle.analysis import fit, fits
from epicycle.scenarios import simulate

DESIGN = ["!6A+/6B-", "!6AB+/6AC-", "!6A-/6C+"]
LINE = {"response_intercept": 0, "response_slope": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "name", "value", "task"),
    [
        ("td", "rate", 0.3, {}),
        ("kalman_td", "discount", 0.7, {}),
        ("heidi", "salience", 0.6, {}),
        ("comparator", "extinction_rate", 0.5, {}),
        ("mackintosh_extended", "rate", 0.5, {}),
        ("le_pelley", "rate", 0.5, {}),
        ("mlab", "rate", 0.7, {}),
        ("hybrid", "rate", 0.4, {}),
        ("pearce", "specificity", 3, {}),
        ("exit", "rate", 0.4, {}),
        ("latent_cause", "concentration", 2, {}),
        ("van_hamme", "absent_salience", -0.8, {}),
        ("rescorla_wagner", "similarity_width", 0.8, {"places": {"A": 0, "B": 1, "C": 2}}),
    ],
)
def test_a_parameter_is_recovered(model, name, value, task):
    params = {name: value, "response_noise": 0.002}
    source = scenario(DESIGN, model, params, log="events", respond="every_trial", **task)
    run = simulate(source)
    declared = learners()[model].settings()
    usual = {
        key: setting.default for key, setting in declared.items() if getattr(setting, "fit", None)
    }
    truth = usual | {k: v for k, v in learners()[model].defaults.items() if k in usual} | params
    # Several parameters may trade off, so one is recovered with the others known.
    fit(run, model, fix=LINE | {k: v for k, v in truth.items() if k not in params}, workers=1)
    alone = fits(run).estimates.filter(model=model)
    assert alone[name].item() == pytest.approx(value, rel=0.05)
    fit(run, model, fix=LINE, workers=1)
    assert fits(run).estimates.filter(model=model)["nll"].item() <= alone["nll"].item() + 0.05
