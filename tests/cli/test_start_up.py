import subprocess
import sys

import pytest
from building import lights

SCRIPT = "import sys; from epicycle.cli import main; main(sys.argv[1:]); print(*sys.modules)"


@pytest.mark.parametrize("command", ["list", "compare"])
def test_short_commands_leave_the_slow_libraries_alone(simulate, command):
    arguments = [command]
    if command == "compare":
        arguments.append(str(simulate(lights(3, model="counting")).folder))
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True
    )
    imported = set(process.stdout.split())
    assert "polars" in imported
    assert not imported & {"numba", "matplotlib", "networkx", "scipy.stats", "fastapi"}
