"""The t interval of a mean or of a difference."""

from typing import Any

import numpy as np
import scipy

from ...environments import Floats


def t_margin(error: Any, degrees_of_freedom: Any, alpha: float = 0.05) -> Floats:
    """Half the width of a t interval, from the standard error. With 0 degrees it is NaN."""
    critical_t = scipy.special.stdtrit(np.asarray(degrees_of_freedom, float), 1 - alpha / 2)
    return np.asarray(np.asarray(error, float) * critical_t)


def margin_of_mean(sd: Any, count: Any) -> Floats:
    """Half the width of the 95% interval of the mean of so many values."""
    count = np.asarray(count, float)
    with np.errstate(all="ignore"):
        return t_margin(np.asarray(sd, float) / np.sqrt(count), count - 1)
