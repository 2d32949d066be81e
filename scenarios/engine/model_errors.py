"""Telling users where their own model or task failed."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...agents.catalogue import label
from ...environments import InputError
from ...environments.support.errors import ModelError


@contextmanager
def report_model_errors(models: Sequence[type]) -> Iterator[None]:
    """Turn an exception that passed through one of these classes' modules into a ModelError."""
    try:
        yield
    except Exception as raised:
        error: BaseException = raised
        while type(error.__cause__) is type(error):  # SimPy re-raises a copy.
            error = error.__cause__ or error
        if isinstance(error, InputError):
            raise error from error.__cause__
        models_by_module = {model.__module__: model for model in models}
        innermost_first = reversed(list(traceback.walk_tb(error.__traceback__)))
        for frame, line in innermost_first:
            model = models_by_module.get(frame.f_globals.get("__name__", ""))
            if model:
                place = f"{frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name}"
                reason = f"{type(error).__name__}: {error}"
                raise ModelError(f"{label(model)} failed at {place}: {reason}") from error
        raise
