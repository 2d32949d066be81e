import warnings

import pytest
from building import YOKED, lights

from epicycle.analysis import figures, report
from epicycle.analysis.report.plots import style

NAMES = {"groups": {"理想的学習者": {"model": "simple_endorser", "roles": YOKED}}}


@pytest.mark.parametrize("installed", [True, False])
def test_chinese_and_japanese_names_raise_no_flood_of_warnings(
    simulate, monkeypatch, capsys, tmp_path, installed
):
    if not installed:
        monkeypatch.setitem(style.STYLE, "font.family", ["DejaVu Sans"])
    figure = figures(simulate(lights(3) | NAMES))["effects"]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        drawn = figure.svg().decode()
        for _ in range(2):
            figure.savefig(tmp_path / "figure.pdf")
    assert len(capsys.readouterr().err.splitlines()) <= 1
    assert installed or "理想的学習者</text>" in drawn  # The browser's own fonts will draw it.


def test_a_figure_is_drawn_once_and_the_report_ends_with_its_methods(simulate):
    run = simulate(
        lights(3, model="neurath", roles=YOKED, params={"lapse": {"beta": [2, 9]}}), seed=7
    )
    page = report(run).read_text("utf-8")
    assert page.count("data:image/svg+xml") == len(figures(run))
    methods = page.partition("For a methods section")[2]
    for fact in ["3 yoked sets", "neurath", "lapse drawn from beta(2, 9)", "Holm", "the seed 7"]:
        assert fact in methods
