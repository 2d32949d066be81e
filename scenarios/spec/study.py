"""The `[study]` table of a scenario: how people play it."""

from typing import Literal

from pydantic import Field

from ...environments.task import Strict


class Study(Strict):
    consent: str = ""
    """The text that a person agrees to before anything is stored. It is needed to serve."""
    report: Literal["every_trial", "end"] = "end"
    """Whether people draw their answer after "every_trial", or only at the "end" of a problem."""
    completion_code: str | None = None
    """A code to show to those who finish, for the recruiting site."""
    dropout_minutes: float = Field(15, gt=0, le=10_000)
    """Someone who does nothing for this long has dropped out, and their place is freed."""
    id_parameter: str | None = None
    """The part of the link that holds a person's id, if it is none of the usual ones."""
    texts: dict[str, str] = {}
    """Your own wording for any text of the game. `epicycle list texts` shows them all."""
