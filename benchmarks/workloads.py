"""Work that any version of Epicycle can do. `python workloads.py NAME` prints its CPU seconds.

Fits need EPICYCLE_DATA, a folder with kruschke2009_highlighting.txt and bramley2017_exp1.csv.
"""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from epicycle.analysis import fit, fits, import_data
from epicycle.scenarios import load, run

FOUR_LIGHTS = {
    "kind": "lights",
    "structures": {"kite": "A>B A>C B>C C>D", "ring": "A>B B>C C>A D>A"},
}
TEN_LIGHTS = {
    "kind": "lights",
    "lights": 10,
    "pushes": "any",
    "covers": "any",
    "structures": {"s": "A>B B>C"},
}
CUE_PAIRS = {"kind": "conditioning", "designs": {"d": ["!30AB+/40BC-/30AC+@0.5", "#B/#AC"]}}
DATA_FILES = {"kruschke": "kruschke2009_highlighting.txt", "bramley": "bramley2017_exp1.csv"}


def cpu_seconds(work):
    with threadpool_limits(1):
        start = time.process_time()
        work()
        return time.process_time() - start


@dataclass(frozen=True)
class Simulation:
    task: dict
    subjects: int
    group: dict

    def measure(self, folder):
        """Gives the CPU seconds, as the only item of a list."""
        scenario = {"subjects": self.subjects, "task": self.task, "groups": {"g": self.group}}
        # Start-up is not counted.
        run(load(scenario, {"subjects": 1}), folder / "small", workers=1)
        return [cpu_seconds(lambda: run(scenario, folder / "run", workers=1))]


@dataclass(frozen=True)
class Fit:
    map_name: str  # A key of DATA_FILES.
    participants: int  # Only the first so many are fitted.
    model: str
    to: str

    def measure(self, folder):
        """Gives the CPU seconds and the summed negative log likelihood."""
        file_name = DATA_FILES[self.map_name]
        header, *rows = Path(os.environ["EPICYCLE_DATA"], file_name).read_text().splitlines()
        first_rows = [row for row in rows if participant_number(row) <= self.participants]
        (folder / file_name).write_text("\n".join([header, *first_rows]))
        log = import_data(folder / file_name, folder / "run", map=self.map_name)
        seconds = cpu_seconds(lambda: fit(log, self.model, to=self.to, workers=1))
        estimates = fits(log).estimates
        of_the_model = estimates["model"].str.starts_with(self.model)
        return [seconds, estimates.filter(of_the_model)["nll"].sum()]


def participant_number(row):
    """The first field of a row, whose fields may be parted by commas or by white space."""
    return int(row.replace(",", " ").split()[0])


RUNS = {
    "accuracy_gain": Simulation(FOUR_LIGHTS, 300, {"model": "bayes", "policy": "accuracy_gain"}),
    "probability_gain": Simulation(
        FOUR_LIGHTS, 300, {"model": "bayes", "policy": "probability_gain"}
    ),
    "strategy_bayes": Simulation(FOUR_LIGHTS, 200, {"model": "strategy_bayes", "policy": "random"}),
    "unknown_reliability": Simulation(
        FOUR_LIGHTS, 300, {"model": "bayes", "params": {"reliability": "unknown"}}
    ),
    "information_gain": Simulation(FOUR_LIGHTS, 8000, {"model": "bayes"}),
    "ten_lights": Simulation(
        TEN_LIGHTS, 2, {"model": "neurath", "roles": ["autonomous", "follower"]}
    ),
    "globally_bayesian": Simulation(CUE_PAIRS, 400, {"model": "globally_bayesian"}),
    "jump_kalman": Simulation(CUE_PAIRS, 2000, {"model": "jump_kalman"}),
}
FITS = {
    "fit_locally_bayesian": Fit("kruschke", 1, "locally_bayesian", "judgements"),
    "fit_neurath": Fit("bramley", 12, "neurath", "judgements"),
    "fit_forgetful_bayes": Fit("bramley", 24, "forgetful_bayes", "judgements"),
    "fit_interventions": Fit("bramley", 24, "bayes", "interventions"),
}

if __name__ == "__main__":
    workload = (RUNS | FITS)[sys.argv[1]]
    with TemporaryDirectory() as scratch:
        print(*workload.measure(Path(scratch)))
