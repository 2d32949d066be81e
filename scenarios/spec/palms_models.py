"""PALMS's models and parameters, under our names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...environments.support.errors import unknown


@dataclass(frozen=True)
class PalmsModel:
    name: str
    parameters: Mapping[str, tuple[str, float]]  # Our name for each, and the window's default.
    outcome: float  # The window's `lamda`.


_DELTA = {"beta": ("rate", 0.5), "betan": ("absent_rate", 0.4)}
_OPPOSED = {"beta": ("rate", 0.3), "betan": ("inhibition_rate", 0.1)}
_SELECTIVE = {"thetae": ("attention_rate", 0.3), "thetai": ("inhibition_attention_rate", 0.1)}
_MLAB = PalmsModel("mlab", {"alpha": ("attention", 0.2), **_DELTA}, 1)
_LE_PELLEY = PalmsModel(
    "le_pelley",
    {
        "alpha_mack": ("attention", 0.9),
        "alpha_hall": ("surprise_attention", 0.9),
        "gamma": ("surprise_rate", 0.15),
        **_OPPOSED,
        **_SELECTIVE,
    },
    0.8,
)
MODELS = {
    "Rescorla Wagner": PalmsModel("rescorla_wagner", {"alpha": ("salience", 0.2), **_DELTA}, 1),
    "Pearce Kaye Hall": PalmsModel(
        "pearce_kaye_hall",
        {
            "alpha": ("attention", 0.9),
            "salience": ("salience", 0.2),
            "gamma": ("attention_rate", 0.2),
            **_OPPOSED,
        },
        0.8,
    ),
    "Mackintosh Extended": PalmsModel(
        "mackintosh_extended", {"alpha": ("attention", 0.9), **_OPPOSED, **_SELECTIVE}, 0.8
    ),
    "Le Pelley's Hybrid": _LE_PELLEY,
    "LePelley": _LE_PELLEY,
    "MLAB Model": _MLAB,
    "Rescorla Wagner w/ Variable Learning Rate": _MLAB,
}
SYNONYMS = {"adaptive_type": "model", "betap": "beta", "beta_neg": "betan", "lambda": "lamda"}
PER_CUE = ("alpha", "alpha_mack", "alpha_hall", "salience", "habituation")
NUMBERS = [
    *PER_CUE,
    "beta",
    "betan",
    "lamda",
    "gamma",
    "thetae",
    "thetai",
    "xi_hall",
    "rho",
    "nu",
    "kay",
    "num_trials",
]
DRAWING = ("plot_", "should_plot_", "title_suffix", "savefig", "part_stimuli")


def palms_model(name: str) -> PalmsModel:
    """The model that PALMS calls `name`, whatever its case and punctuation."""
    for known, model in MODELS.items():
        if re.findall("[a-z]", known.lower()) == re.findall("[a-z]", name.lower()):
            return model
    raise unknown("PALMS model", name, MODELS)
