"""What a design asks of a model, beyond cues that are simply there or not."""

from collections.abc import Sequence
from functools import lru_cache

from ...environments.conditioning import ConditioningRules
from ...environments.support.errors import UnsuitedError

SERIAL = "cues that come one after another"
INTENSITIES = "cues with intensities"
SIMILARITY = "cues that resemble each other"
WIDTHS = "cues with places on a line"
RATES = "a rate that is set for some trials"
ADVICE = {
    SERIAL: ' To show them together instead, set task.serial = "merge". '
    "If the later one is an outcome, add it to task.outcomes."
}


@lru_cache(maxsize=64)
def needs_of(rules: ConditioningRules) -> list[str]:
    stimuli = [stimulus for compound in rules.compounds for stimulus in compound]
    coding = rules.coding
    needs = {
        SERIAL: any(stimulus.period for stimulus in stimuli) and not coding.merged,
        INTENSITIES: any(stimulus.intensity != 1 for stimulus in stimuli),
        SIMILARITY: bool(coding.similarity),
        WIDTHS: bool(coding.places),
        RATES: any(delivery.changes_rate for delivery in rules.deliveries),
    }
    return [need for need, needed in needs.items() if needed]


def refusal(model: str, need: str, able_models: Sequence[str]) -> UnsuitedError:
    """The error for a model that cannot meet a need. It names the models that take the design."""
    if able_models:
        alternatives = f"These models can: {', '.join(able_models)}."
    else:
        alternatives = "No model takes all of it."
    return UnsuitedError(f"{model} cannot take {need}. {alternatives}{ADVICE.get(need, '')}")
