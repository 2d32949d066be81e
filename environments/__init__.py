"""The apparatus: causal graphs, what an intervention does, and random streams."""

from .catalogue import tasks
from .draws import Draws
from .responses import OneOfSeveral, Rating, YesOrNo, YesOrNoSingly
from .rules import Rules, Trial
from .support.arrays import TIE, Array, Bools, Floats, Ints
from .support.errors import InputError
from .support.parameters import Option, Parameter
from .task import Apparatus, Task

__all__ = [
    "TIE",
    "Apparatus",
    "Array",
    "Bools",
    "Draws",
    "Floats",
    "InputError",
    "Ints",
    "OneOfSeveral",
    "Option",
    "Parameter",
    "Rating",
    "Rules",
    "Task",
    "Trial",
    "YesOrNo",
    "YesOrNoSingly",
    "tasks",
]
