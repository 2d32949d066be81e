"""People's contingency judgements."""

import numpy as np
import polars as pl

from ....environments import Floats, Ints
from ....environments.contingency.rules import CELLS
from ...data.importer import Importer, Reading, judgement_rows, known_name

DIRECTIONS = ("generative", "preventive")
QUESTIONS = ("strength", "support", "cause")


class ContingencyImporter(Importer):
    columns = {
        **{cell: f"The count {cell} of the table that this row shows" for cell in CELLS},
        "present": "If each row is one case: 1 if the cause was present, and 0 if not",
        "effect": "If each row is one case: 1 if the effect occurred, and 0 if not",
        "direction": "What was asked: 'generative' or 'preventive'. By default, task.direction",
        "strength": "A rating of strength, positive in the direction asked",
        "support": "A rating of how sure they are of a link",
        "cause": "1 for 'it is a cause' and 0 for 'it is not'",
    }

    def read(self) -> Reading:
        rows = self.rows
        counts = self._counts()
        texts = rows.text("direction", str(rows.map.task.get("direction", DIRECTIONS[0])))
        direction = rows.read_each(
            texts, "direction", lambda text: known_name(text, DIRECTIONS, "direction")
        ).merged()
        first_rows = np.unique(self.problem.codes, return_index=True)[1]
        varies = direction.codes != direction.codes[first_rows][self.problem.codes]
        rows.refuse(varies, "direction", "differs from this problem's elsewhere")

        totals = np.add.reduceat(counts, self.first, dtype=np.int64)
        tables = {
            self.problem[row]: {
                "counts": totals[self.episodes.of_row[row]].tolist(),
                "direction": direction[row],
            }
            for row in first_rows
        }
        presentation = "sequential" if len(self.first) < len(rows) else "summary"
        task = self.settings(tables=tables, presentation=presentation)
        problems = pl.DataFrame(totals, CELLS, orient="row").with_columns(
            structure=pl.lit("fixed"), direction=direction.series(str).gather(self.first)
        )
        asked = [question for question in QUESTIONS if question in rows]
        ratings = np.reshape([self._ratings(question) for question in asked], (-1, len(rows))).T

        def judgements(at: Ints) -> pl.DataFrame:
            return judgement_rows(at, asked, response=ratings[at]).drop_nans("response")

        events = pl.DataFrame(counts, CELLS, orient="row")
        answered = ~np.asarray(np.isnan(ratings).all(1))
        unstated = self.unstated("direction")
        return Reading(task, problems, events, answered, judgements, unstated=unstated)

    def _ratings(self, question: str) -> Floats:
        if question == "cause":
            return self.rows.numbers(question, 0, 1)
        return self.rows.ratings(question, 1 if question == "strength" else np.inf, any_units=False)

    def _counts(self) -> Ints:
        """Each row's count in each of the four cells. A row that is one case has a single 1."""
        if self.needs("a", "present") == "a":
            counts = (self.rows.required(self.needs(cell), 0, 10**9, whole=True) for cell in CELLS)
            return np.column_stack([count.astype(np.int32) for count in counts])
        present, effect = (
            self.rows.required(self.needs(name), 0, 1, whole=True) for name in ("present", "effect")
        )
        cells = (3 - 2 * present - effect).astype(int)
        return np.eye(len(CELLS), dtype=np.int8).take(cells, 0)
