from pathlib import Path

import polars as pl

from epicycle.analysis import fit, fits, import_data

CASES = Path(__file__).parent / "cases"
AS_IT_IS = {"response_intercept": 0, "response_slope": 1, "initial_weight": 0}
NO_HABITS = {"response_stickiness": 0, "response_trend": 0}
COLUMNS = {"participant": "id", "cues": "cs", "outcome": "us", "judgement": "said"}


def ratings(folder, rows, **keys):
    """A run from rows of participant, cue, outcome and rating."""
    frame = pl.DataFrame(rows, list(COLUMNS.values()), orient="row", infer_schema_length=None)
    mapping = {"task": {"kind": "conditioning"}, "columns": COLUMNS, **keys}
    return import_data(frame, folder, map=mapping, replace=True)


def estimates(run, model, **options):
    fit(run, model, workers=1, **options)
    return fits(run).estimates.filter(model=model)
