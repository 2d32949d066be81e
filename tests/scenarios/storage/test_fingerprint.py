import sys

import pytest

from epicycle.environments import InputError
from epicycle.scenarios import run

MODEL = """
from epicycle.agents import ConditioningLearner
{line}

class Mine(ConditioningLearner):
    def learn(self, x, r):
        self.weights += RATE * x[:, None]
"""


@pytest.mark.parametrize(
    ("package", "line"),
    [("", "from lab_rates import RATE"), ("lab", "from .lab_rates import RATE")],
)
def test_an_edit_to_a_module_that_a_model_imports_is_noticed(tmp_path, monkeypatch, package, line):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    folder = tmp_path / package
    folder.mkdir(exist_ok=True)
    (folder / "lab_model.py").write_text(MODEL.format(line=line))
    (folder / "lab_rates.py").write_text(f"from lab_numbers{package} import RATE")
    numbers = tmp_path / f"lab_numbers{package}.py"
    numbers.write_text("RATE = 0.1")
    scenario = {
        "subjects": 1,
        "task": {"kind": "conditioning", "designs": {"d": "2A+|#A"}},
        "groups": {"g": {"model": f"{package}.lab_model:Mine".lstrip(".")}},
    }
    run(scenario, "out")
    (tmp_path / "unrelated.py").write_text("RATE = 0.3")
    assert run(scenario, "out").judgements["value"].item() == pytest.approx(0.2)
    numbers.write_text("RATE = 0.2")
    with pytest.raises(InputError, match="holds a run by other code"):
        run(scenario, "out")
