"""How excitation and inhibition determine ideo-motion."""

import numpy as np

from ...environments import Floats, Option
from .linking import MOST_LOGGED, Linking


class Heidi(Linking):
    """Links run both ways among all stimuli, and responding is shared out by their salience."""

    name = "heidi"
    citation = "Honey, Dwyer & Iliescu (2020); Honey & Dwyer (2022)"
    most_cues = 200

    similarity = Option(
        "graded", ("graded", "none"), "Whether a chain depends on how vivid its middle stimulus is"
    )

    def link(self, x: Floats, sizes: Floats) -> None:
        errors = sizes * self.alpha - np.einsum("sk,skj->sj", x, self.links)
        self.links += (x * self.alpha)[:, :, None] * errors[:, None] * self.off_diagonal
        self.check_bounded(self.links, "salience")

    def responses(self, x: Floats) -> Floats:
        combined, chained = self.parts(x)
        return combined + chained

    def parts(self, x: Floats) -> tuple[Floats, Floats]:
        """The combined and the chained strength of each absent stimulus."""
        links = self.links
        absent = x == 0
        forward = x @ links * absent
        middle = forward
        if self.similarity == "graded":
            retrieved = x @ abs(links)
            gap = abs(self.alpha - retrieved)
            middle = forward * self.alpha * retrieved / ((self.alpha + gap) * (retrieved + gap))
        chained = np.einsum("sk,skj->sj", middle, links * (1 + links.swapaxes(1, 2)))
        return forward * (1 + links @ x), chained * absent

    def shares(self, x: Floats) -> Floats:
        """(subjects, stimuli): the share of the responding that is directed at each."""
        perceived = np.where(x > 0, self.alpha, x @ abs(self.links))
        return np.asarray(perceived / perceived.sum(1, keepdims=True))

    def state(self) -> dict[str, Floats]:
        """`response A>A` is the response to A that is directed at A itself, and so on."""
        rows = super().state()
        cues = self.shape[2]
        for cue, x in enumerate(np.eye(len(self.stimuli))[: min(cues, MOST_LOGGED)]):
            directed = self.responses(x)[:, cues:].sum(1, keepdims=True) * self.shares(x)
            for target in (cue, *range(cues, len(x))):
                rows[f"response {self.stimuli[cue]}>{self.stimuli[target]}"] = directed[:, target]
        return rows
