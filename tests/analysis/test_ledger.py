import json
import re
from pathlib import Path

import pytest

from epicycle.analysis import replicate
from epicycle.analysis.ledger.claim import above, below, near
from epicycle.analysis.ledger.replication import ledger, verdict

# Every other claim holds. docs/replication.md says why these do not.
EXCEPTIONS = {
    "bayes_cannot_explain": "holds in part",
    "many_buttons": "does not hold",
    "heuristics": "holds in part",
    "masking": "does not hold",
    "invariance_by_prior": "holds in part",
    "anticorrelation": "holds in part",
    "kalman_cannot_highlight": "holds in part",
    "exact_inference_does_not_highlight": "holds in part",
    "delta_rule": "holds in part",
    "mixture_highlights": "holds in part",
    "reduced_rank_filter": "holds in part",
    "rank_is_a_bottleneck": "holds in part",
    "logistic_filter": "holds in part",
    "bayesian_models_fit_anything": "holds in part",
    "ensemble_mixture_revalues": "does not hold",
}


@pytest.mark.slow
def test_the_whole_ledger_on_smaller_populations():
    table = replicate(subjects=2000, workers=1)
    page = (Path(__file__).parents[2] / "docs/replication.md").read_text("utf-8")
    assert re.findall(r"^### (\w+): (.+)", page, re.M) == table.select("claim", "verdict").rows()
    assert (
        dict(table.select("claim", "verdict").rows())
        == dict.fromkeys(ledger(), "holds") | EXCEPTIONS
    )


def test_the_command_prints_expected_and_measured_values(epicycle):
    assert "A>B: 0.2727, expected = 0.272727" in epicycle("replicate", "first_trial")[1]
    (row,) = json.loads(epicycle("replicate", "first_trial", "--json")[1])
    assert row["measured"][1] == pytest.approx(3 / 11)


def test_checks_can_fail():
    assert [verdict(passed, 2) for passed in range(3)] == [
        "does not hold",
        "holds in part",
        "holds",
    ]
    assert above("", 1, 0, 0.1).holds and not above("", 1, 0, 0.5).holds
    assert below("", -1, 0, 0.1).holds and not below("", 0, 0).holds
    assert near("", 1, 0, 0.5).holds and not near("", 1e-6, 0).holds
