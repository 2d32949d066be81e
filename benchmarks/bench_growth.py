"""Whether the time of each way of planning and analysing grows faster than its input."""

from collections.abc import Callable
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from bench_lights import DIAMOND, scenario
from harness import cpu_seconds, table

from epicycle import analysis
from epicycle.scenarios import load, run, simulate

YOKED = {"model": "edge_tester", "roles": ["autonomous", "follower", "observer"]}
DELTA_RULE = {"groups": {"g": {"model": "rescorla_wagner"}}}
RATED = {
    "task": {"kind": "conditioning", "respond": "every_trial", "designs": {"d": "!15A+@0.7/15AB-"}},
    "groups": {
        "g": {
            "model": "rescorla_wagner",
            "params": {"rate": {"beta": [2, 4]}, "response_noise": 0.1},
        }
    },
}


@dataclass(frozen=True)
class Case:
    name: str
    usual_size: int
    work: Callable  # It is given what `prepare` returns, or else the size.
    prepare: Callable | None = None  # It is given the size, and is not timed.

    def seconds(self, size):
        argument = self.prepare(size) if self.prepare else size
        return cpu_seconds(lambda: self.work(argument))


def cases(root):
    """The work to time, which writes its files under the folder `root`."""

    def lights_run(subjects):
        return run(scenario(subjects, DIAMOND, **YOKED), f"{root}/lights{subjects}", workers=1)

    def exported_folder(subjects):
        return analysis.export(lights_run(subjects))[0].parent

    def ratings_run(subjects):
        return simulate(load(RATED, subjects=subjects))

    def simulate_lights(subjects):
        simulate(scenario(subjects, DIAMOND, **YOKED))

    def contrast(log):
        analysis.contrast(log, higher="follower", lower="observer")

    def score(log):
        analysis.score(log, workers=1)

    def import_data(folder):
        analysis.import_data(folder, f"{folder}-run")

    def pooled_fit(log):
        analysis.fit(log, "rescorla_wagner", pooled=True, workers=1)

    def design(subjects):
        analysis.design("rivals", f"{root}/planned", subjects=subjects, workers=1)

    def flexibility(points):
        battery = load("battery", DELTA_RULE)
        analysis.flexibility(battery, f"{root}/planned", points=points, workers=1)

    return [
        Case("simulate", 2000, simulate_lights),
        Case("contrast", 2000, contrast, prepare=lights_run),
        Case("score", 2000, score, prepare=lights_run),
        Case("power", 2000, analysis.power, prepare=lights_run),
        Case("import_data", 2000, import_data, prepare=exported_folder),
        Case("fit, pooled", 50, pooled_fit, prepare=ratings_run),
        Case("design", 200, design),
        Case("flexibility", 1024, flexibility),
    ]


def row(case):
    case.seconds(case.usual_size // 10)  # Start-up is not counted.
    usual_seconds = case.seconds(case.usual_size)
    tenfold_seconds = case.seconds(10 * case.usual_size)
    ratio = tenfold_seconds / usual_seconds
    return f"`{case.name}`", f"{case.usual_size:,}", usual_seconds, tenfold_seconds, ratio


def main():
    headings = ["Function", "Subjects or points", "CPU s", "With ten times as many", "Ratio"]
    with TemporaryDirectory() as root:
        table("Growth of planning and analysis", headings, map(row, cases(root)))
