"""The ledger: which of the source papers' claims hold when they are run."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ...environments.support.errors import unknown
from ...scenarios import Run, bundled, load, run
from . import aliens, conditioning, contingency, designing, lights
from .claim import Claim


def ledger() -> dict[str, Claim]:
    """Every claim, by name."""
    modules = [aliens, conditioning, contingency, lights, designing]
    return {claim.name: claim for module in modules for claim in module.CLAIMS}


def replicate(
    names: Sequence[str] = (), *, subjects: int | None = None, workers: int | None = None
) -> pl.DataFrame:
    """Run the named claims, or all, and give each its verdict.

    A claim holds if all its checks pass, and holds in part if some do. `subjects` caps the size of
    every population, which is quicker and less sure.
    """
    claims = ledger()
    for name in names:
        if name not in claims:
            raise unknown("claim", name, claims)
    rows = []
    with TemporaryDirectory(prefix="epicycle-") as scratch:
        runs: dict[str, Run] = {}
        for claim in (claims[name] for name in names or claims):
            if (key := f"{claim.scenario} {claim.changes}") not in runs:
                scenario = load(bundled()[claim.scenario], claim.changes)
                if subjects is not None and subjects < scenario.subjects:
                    scenario = load(scenario, subjects=subjects)
                runs[key] = run(scenario, Path(scratch, str(len(runs))), workers=workers)
            checks = list(claim.checks(runs[key]))
            passed = sum(check.holds for check in checks)
            rows.append(
                {
                    "claim": claim.name,
                    "source": claim.source,
                    "statement": claim.statement,
                    "scenario": claim.scenario,
                    "check": [check.what for check in checks],
                    "expected": [check.expected for check in checks],
                    "measured": [float(check.measured) for check in checks],
                    "passed": [bool(check.holds) for check in checks],
                    "verdict": verdict(passed, len(checks)),
                }
            )
    return pl.DataFrame(rows)


def verdict(passed: int, checks: int) -> str:
    return "does not hold" if not passed else "holds" if passed == checks else "holds in part"
