"""Run every bundled scenario with an installed Epicycle. `make wheel` calls this."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.path[0] = folder
        for name in ("analysis", "agents", "scenarios", "environments", "cli"):
            Path(f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")

        from epicycle import cli, scenarios

        assert "site-packages" in cli.__file__
        assert (Path(scenarios.__file__).parent / "study" / "page" / "game.js").is_file()
        cli.main(["run", "study", "--subjects=2", "--set=groups.people.model=edge_tester"])
        for name in sorted(scenarios.bundled().keys() - {"study"}):
            sizes = (f'--set=groups."{group}".subjects=2' for group in scenarios.load(name).groups)
            cli.main(["run", name, *sizes, "--workers", "2" if name == "autonomy" else "1"])
            assert Path("runs", name, "report.html").stat().st_size > 0
        cli.main(["new", "mine"])
        cli.main(["new", "pilot", "--example"])
        cli.main(["import", "pilot.csv", "--map", "example", "--out", "pilot"])
        cli.main(["fit", "pilot", "--models", "counting", "--workers", "1"])
        cli.main(["export", "pilot"])
        cli.main(["import", "pilot/csv", "--out", "again"])
        os.chdir(Path(folder).parent)
