import pytest
from building import YOKED, lights

from epicycle.analysis.measures import summaries
from epicycle.analysis.measures.measure import scores


def test_summaries_do_not_depend_on_how_often_they_are_folded(simulate, monkeypatch):
    group = {"model": "guess", "roles": YOKED}
    monkeypatch.setattr("epicycle.scenarios.spec.plan.COHORT_SUBJECTS", 1)
    (sample,) = simulate(lights(260, {"trials": 1}, **group)).conditions
    monkeypatch.setattr(summaries, "MOST_SUMMARIES", 2)
    assert len(sample.parts) == 5

    def events(part):
        return part.scan("events")

    folded = summaries.means(sample, scores, ["role"], "accuracy")
    whole = scores(sample).group_by("role", maintain_order=True).agg("accuracy").collect()
    assert folded["accuracy"].to_list() == pytest.approx(whole["accuracy"].list.mean().to_list())
    assert folded["accuracy_sd"].to_list() == pytest.approx(whole["accuracy"].list.std().to_list())
    counted = events(sample).group_by("event").len().sort("event").collect()
    assert summaries.count_by_key(sample, events, ["event"]).rows() == counted.rows()
