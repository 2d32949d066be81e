"""The one exception that means "the input is at fault", and its wording."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and the place."""


class ModelError(InputError):
    """An exception in a user's own model."""


class BreakdownError(InputError):
    """A model fails at some values of its parameters, as when its weights diverge."""


class ContractError(InputError):
    """A model, a task or a response breaks one of the promises that its kind of class makes."""


class UnsuitedError(InputError):
    """A model cannot take a problem, though both are sound."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among those known, with the nearest one."""
    names = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    if nearest:
        return InputError(f"unknown {what} {name!r}; did you mean {names[nearest[0]]!r}?")
    choices = f"choose from {', '.join(names.values())}" if names else "there are none here"
    return InputError(f"unknown {what} {name!r}; {choices}")


def unstated_rate(name: str) -> InputError:
    """The error for work that needs a rate of the apparatus, which an import was not given."""
    return InputError(
        f"this needs the {name} that participants were told, and the map did not give it; set "
        f"task.{name} in the map, and import the data again"
    )


@contextmanager
def at(place: object, kind: type[InputError] = InputError) -> Iterator[None]:
    """Put a place, such as a key or a file, before the message of an error of a kind."""
    try:
        yield
    except kind as error:
        raise type(error)(f"{place}: {error}") from error.__cause__
