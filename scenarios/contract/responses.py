"""The promises of a response: its probabilities sum to 1, and it draws what it scores."""

import numpy as np

from ...environments import Array, Draws, Floats, Parameter, Rules
from ...environments.responses import STICKINESS, Categorical, NoResponse, Response
from ...environments.support.errors import ContractError

MOST_FORMS = 2**14  # Beyond this many judgements, they are not summed.
DRAWS = 4000
GRID = 4001  # Points over which a density is integrated.
LARGEST_GAP = 0.05  # Between drawn and scored distributions. Chance gives it once in 10⁸ checks.


def check_response(response_type: type[Response], rules: Rules) -> None:
    if response_type is NoResponse:
        return
    questions = response_type.questions_per_response(rules)
    values = np.linspace(0.2, 0.7, len(rules.questions))
    if issubclass(response_type, Categorical):
        for lapse in (0, 1):
            _check_categorical(_one_subject(response_type, rules, lapse=lapse), values, questions)
    elif questions == 1:
        _check_continuous(_one_subject(response_type, rules), values)


def _one_subject(response_type: type[Response], rules: Rules, **given: float) -> Response:
    """A noisy response, in which whatever a fit would free is a little way inside its bounds."""
    params = {}
    for name, setting in response_type.settings().items():
        value = given.get(name, setting.default)
        if isinstance(setting, Parameter) and setting.fit and name not in (*given, STICKINESS):
            low, high = setting.fit
            value = low + 0.1 * (high - low)
        params[name] = setting.draw(name, value, Draws(np.zeros(1, int)))
    return response_type(params, rules)


def _check_categorical(response: Response, values: Floats, questions: int) -> None:
    assert isinstance(response, Categorical)
    possible = response.options if response.lapse.all() else response.forms
    if possible.count > MOST_FORMS:
        return
    judgements = possible.listed()
    chances = _likelihoods(response, values[:questions], judgements)
    _check_total(response, float(chances.sum()), 1e-6)
    drawn = _draw_answers(response, values)[:, :questions]
    _check_draws(response, np.abs(drawn.mean(0) - chances @ judgements).max())


def _check_continuous(response: Response, values: Floats) -> None:
    drawn = np.sort(_draw_answers(response, values)[:, 0].astype(float))
    points = np.unique(drawn)
    if len(points) < DRAWS / 10:  # It has steps, so its likelihoods are probabilities.
        chances = _likelihoods(response, values[:1], points[:, None])
    else:
        points, width = np.linspace(drawn[0], drawn[-1], GRID, retstep=True)
        chances = width * _likelihoods(response, values[:1], points[:, None])
    _check_total(response, float(chances.sum()), LARGEST_GAP)
    empirical_cdf = drawn.searchsorted(points, "right") / DRAWS
    _check_draws(response, np.abs(empirical_cdf - chances.cumsum()).max())


def _likelihoods(response: Response, values: Floats, judgements: Array) -> Floats:
    rows = np.zeros(len(judgements), int)
    with np.errstate(divide="ignore"):
        logs = response.take(rows).log_likelihood(values[None][rows], judgements.astype(float))
    return np.exp(logs)


def _draw_answers(response: Response, values: Floats) -> Array:
    rows = np.zeros(DRAWS, int)
    return response.take(rows).draw(values[None][rows], Draws(np.arange(DRAWS), "contract"))


def _check_total(response: Response, total: float, tolerance: float) -> None:
    if not abs(total - 1) <= tolerance:
        name = type(response).__name__
        raise ContractError(f"the probabilities of the response {name} sum to {total:.4g}, not 1")


def _check_draws(response: Response, gap: float) -> None:
    if gap > LARGEST_GAP:
        raise ContractError(
            f"the response {type(response).__name__} draws its answers with other probabilities "
            "than those by which it scores them"
        )
