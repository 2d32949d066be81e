"""The tasks: what subjects are told, what their moves do, and how they answer.

Start with `task` and `rules`, which say what every task provides, and then read `abilities` and
`responses`. `draws` has the random numbers. Each built-in task has a folder, of which `contingency`
is the simplest. `graphs` is shared by `lights` and `aliens`, and `support` by the whole package.
"""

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
