"""What a task and a model both promise: a subject's history depends on its address alone."""

from dataclasses import replace

from polars.testing import assert_frame_equal

from ...environments import TIE
from ...environments.support.errors import ContractError
from ..engine.experiment import simulate_part
from ..spec.plan import Part
from ..storage.schema import Tables


def repeatable_tables(part: Part, draws_name: str) -> Tables:
    """A part's tables, once they are known to be the same in any run and in any cohort."""
    together = simulate_part(part)
    if not same_tables(together, simulate_part(part)):
        raise ContractError(f"two runs differ; take random numbers from {draws_name} only")
    one_by_one = replace(part, condition=replace(part.condition, cohort=1))
    if not same_tables(together, simulate_part(one_by_one)):
        raise ContractError("a subject's history depends on who else is in its cohort")
    return together


def same_tables(first: Tables, second: Tables) -> bool:
    try:
        for name, table in first.items():
            assert_frame_equal(table, second[name], rel_tol=TIE, abs_tol=TIE)
    except AssertionError:
        return False
    return True
