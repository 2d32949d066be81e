import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pytest
from building import YOKED, lights
from polars.testing import assert_frame_equal

from epicycle.analysis import compare, export, figures, open_run, report, timeline, trace
from epicycle.environments import tasks
from epicycle.scenarios import bundled, catalogue, parameters

SMALL = ("--subjects", 4, "--workers", 1)
NASTY = ["<script>alert(1)</script>", "$x_1$", "$\\broken{$", "=1+1", "_hidden", "[red]é", "^a.*$"]

ONE_OF_EACH_TASK = ("buttons", "aliens", "contingency", "second_order")


def test_help_does_not_import_the_scientific_stack():
    code = "import sys; from epicycle.cli import main; main(['--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "replicate" in printed
    assert not {"numpy", "polars", "scipy", "matplotlib", "numba"} & set(
        printed.splitlines()[-1].split()
    )


def test_a_session_at_the_command_line(epicycle):
    status, out, err = epicycle("run", "autonomy", "--out", "r", *SMALL, "--set", "task.trials=6")
    assert status == 0
    assert out.startswith("Subjects who chose their own interventions")
    assert "report.html" in err
    assert {"effects.svg", "learning.svg", "graphs-1.svg", "interventions.svg", "cost.svg"} <= {
        path.name for path in Path("r/figures").iterdir()
    }
    assert_frame_equal(
        pl.DataFrame(json.loads(epicycle("compare", "r", "--json")[1])), compare("r")
    )
    assert "diamond" in epicycle("compare", "r", "--by-structure")[1]
    rows = json.loads(epicycle("trace", "r", "--group", "counter", "--subject", 2, "--json")[1])
    assert [row["role"] for row in rows] == YOKED * 6
    assert Path("r/figures/trace.svg").exists()
    assert epicycle("export", "r")[0] == 0
    assert_frame_equal(pl.read_csv("r/csv/judgements.csv"), open_run("r").judgements)
    assert epicycle("export", "r")[0] == 0


@pytest.mark.parametrize("task", tasks())
def test_a_new_scenario_runs(epicycle, task):
    assert epicycle("new", "mine", "--task", task)[:2] == (0, "mine.toml\n")
    assert json.loads(epicycle("run", "mine.toml", *SMALL, "--no-report", "--json")[1])
    assert not Path("runs/mine/report.html").exists()
    assert "exists already" in epicycle("new", "mine")[2]


def test_every_commented_option_in_the_lights_template_works(epicycle):
    epicycle("new", "mine")
    head, *lines = Path("mine.toml").read_text().splitlines()[1:]
    Path("mine.toml").write_text("\n".join([head, *(line.removeprefix("# ") for line in lines)]))
    assert epicycle("run", "mine.toml", "--subjects", 1, "--no-report")[0] == 0


@pytest.mark.parametrize(
    "name",
    [
        name if name in ONE_OF_EACH_TASK else pytest.param(name, marks=pytest.mark.slow)
        for name in bundled()
    ],
)
def test_every_bundled_scenario_runs_and_reports(simulate, name):
    from epicycle.scenarios import load

    sizes = {f'groups."{group}".subjects': 2 for group in load(name).groups}
    if name == "study":
        sizes["groups.people.model"] = "edge_tester"
    page = report(simulate(name, sizes)).read_text("utf-8")
    assert page.index('class="answer"') < page.index("<img") < page.index("<table")


def test_list_shows_everything_and_its_parameters(epicycle):
    rows = json.loads(epicycle("list", "--json")[1])
    assert {row["kind"] for row in rows} == {"task", "model", "policy", "scenario"}
    assert all(row["summary"] for row in rows)
    assert "edge_prior" in epicycle("list", "bayes")[1]
    for name in catalogue().filter(pl.col("kind") != "scenario")["name"]:
        assert all(parameters(name)["meaning"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "autonmy"], "did you mean 'autonomy'"),
        (["run", "absent.toml"], "no such file"),
        (["run", "autonomy", "--set", "trials"], "write key=value"),
        (["run", "autonomy", "--set", "task.trails=3"], "task.trails"),
        (["run", "autonomy", "--subjects", "many"], "--subjects"),
        (["run", "autonomy", "--workers", "0"], "workers"),
        (["compare", "."], "is not a run"),
        (["compair"], "compair"),
        (["new", "absent/mine"], "No such file"),
        (["replicate", "same_dat"], "did you mean 'same_data'"),
    ],
)
def test_a_mistake_exits_2_with_one_message(epicycle, arguments, message):
    status, out, err = epicycle(*arguments)
    assert (status, out) == (2, "")
    assert err.startswith("error: ") and message in err and "Traceback" not in err
    assert not Path("runs").exists()


def test_users_names_stay_text(simulate):
    structures = dict.fromkeys(NASTY[:4], "A>B")
    groups = {name: {"model": "edge_tester", "roles": YOKED} for name in NASTY}
    scenario = lights(3, {"structures": structures}, "beliefs") | {
        "groups": groups,
        "title": NASTY[0],
    }
    run = simulate(scenario)
    tags = set()
    texts = set()

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            assert all(v.startswith("data:") for name, v in attributes if name in ("src", "href"))

        def handle_data(self, data):
            texts.add(data)

    Page().feed(report(run, format="pdf").read_text("utf-8"))
    assert "script" not in tags
    assert set(NASTY) <= texts
    assert (run.folder / "figures/effects.pdf").read_bytes().startswith(b"%PDF")
    assert "&lt;script&gt;" in timeline(run).svg().decode()
    assert set(trace(run, group="^a.*$", problem="=1+1")["group"]) == {"^a.*$"}
    assert "'=1+1" in pl.read_csv(export(run)[0])["group"]


def test_a_figure_that_needs_more_log_says_how_to_get_it(simulate):
    run = simulate(lights(model="counting", log="judgements"))
    assert not {"learning", "interventions", "blocking"} & set(figures(run))
    page = report(run).read_text("utf-8")
    assert "log = &#34;beliefs&#34;" in page and "log = &#34;events&#34;" in page


def test_learning_curves_end_at_the_final_accuracy(simulate):
    run = simulate(lights(30, {"max_trials": 20}, "beliefs", model="bayes", roles=YOKED))
    drawn = figures(run)
    ends = [line.get_ydata()[-1] for line in drawn["learning"].axes[0].lines]
    assert ends == pytest.approx([*(100 * compare(run)["accuracy"]), 100 * 8 / 12])


@pytest.mark.slow
@pytest.mark.parametrize("keys", [1, 2, 3])
def test_sweeps_are_drawn(simulate, keys):
    sweep = {"task.trials": [2, 3], "groups.g.policy": ["random", "own_question"], "seed": [1, 2]}
    run = simulate(
        lights(5, model="edge_tester", roles=YOKED), sweep=dict(list(sweep.items())[:keys])
    )
    assert len(figures(run)["effects"].axes) == [1, 3, 5][keys - 1]
    assert trace(run, cell={"task.trials": 3})["trial"].max() == 3
